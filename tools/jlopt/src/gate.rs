//! `--deny-allocations`.

use std::collections::HashSet;

use juliair_gc::{AllocationAnalysis, AllocationFinding, FunctionAllocations};
use regex_lite::Regex;

use crate::arguments::Arguments;
use crate::explain;

const REMEDY: &str = "A callee is followed only if an input defines its symbol, and `code_llvm` saves one method \
                      alone. Give the IR of a package image, from `--output-unopt-bc`, or have the callee inlined.";

/// What to say of a failed check, with the index of the module that is at fault. `None` stands for all.
pub(crate) type Violation = (Option<usize>, String);

/// A pattern that fits no function is a violation too, since a misspelt check would otherwise always pass.
pub(crate) fn violations(arguments: &Arguments, analysis: &AllocationAnalysis<'_>, modules: &[&str]) -> Vec<Violation> {
    let functions: Vec<_> = analysis.functions().map(|function| (function, function.aliases())).collect();
    let mut violations = Vec::new();
    for denied in &arguments.deny_allocations {
        let mut fitting: Vec<_> =
            functions.iter().filter(|(_, names)| fits(denied, names)).map(|&(it, _)| it).collect();
        if fitting.is_empty() {
            violations.push((None, explain::no_function(&format!("--deny-allocations={denied}")).to_string()));
        }
        // A function that is judged whole is judged with all that is inlined in it.
        let is_whole = |function: &&FunctionAllocations<'_>| function.inlined_method().is_none();
        let whole: HashSet<_> = fitting.iter().filter(is_whole).map(|it| (it.module(), it.symbol())).collect();
        fitting.retain(|it| is_whole(&it) || !whole.contains(&(it.module(), it.symbol())));
        for of_module in fitting.chunk_by(|one, other| one.module() == other.module()) {
            let (module, offences) = (of_module[0].module(), offences(of_module, arguments.count_error_paths));
            if !offences.is_empty() {
                let message = format!("{}: --deny-allocations={denied} is violated\n{offences}", modules[module]);
                violations.push((Some(module), message.trim_end().to_owned()));
            }
        }
    }
    violations.sort_by_key(|&(module, _)| module);
    violations
}

fn fits(pattern: &Regex, names: &[String]) -> bool {
    names.iter().any(|name| pattern.is_match(name))
}

fn offences(functions: &[FunctionAllocations<'_>], counts_error_paths: bool) -> String {
    let (mut text, mut lacks_code) = (String::new(), false);
    for &function in functions {
        let offends = if counts_error_paths { function.may_allocate_or_throw() } else { function.may_allocate() };
        if offends {
            let mut findings = function.findings();
            findings.retain(|finding| counts_error_paths || !finding.is_on_error_path());
            lacks_code |= findings.iter().any(AllocationFinding::lacks_code);
            text += &explain::describe(function, findings);
        }
    }
    if lacks_code { text + REMEDY } else { text }
}
