//! `--deny-allocations`.

use juliair_gc::{AllocationAnalysis, AllocationFinding, FunctionAllocations};
use regex_lite::Regex;

use crate::arguments::Arguments;
use crate::{Error, explain};

const REMEDY: &str = "A callee is followed only if an input defines its symbol, and `code_llvm` saves one method \
                      alone. Give the IR of a package image, from `--output-unopt-bc`, or have the callee inlined.";

/// Each module that has a denied function which may allocate, by its index in `modules`, with what to say of it.
///
/// A pattern that fits no function is an error, since a misspelt check would otherwise always pass.
pub(crate) fn violations(
    arguments: &Arguments,
    analysis: &AllocationAnalysis<'_>,
    modules: &[&str],
) -> Result<Vec<(usize, String)>, Error> {
    let functions: Vec<_> = analysis.functions().map(|function| (function, function.aliases())).collect();
    let mut violations = Vec::new();
    for denied in &arguments.deny_allocations {
        let fitting: Vec<_> = functions.iter().filter(|(_, names)| fits(denied, names)).map(|&(it, _)| it).collect();
        if fitting.is_empty() {
            return Err(explain::no_function(&format!("--deny-allocations={denied}")));
        }
        for of_module in fitting.chunk_by(|one, other| one.module() == other.module()) {
            let (module, offences) = (of_module[0].module(), offences(of_module, arguments.count_error_paths));
            if !offences.is_empty() {
                let message = format!("{}: --deny-allocations={denied} is violated\n{offences}", modules[module]);
                violations.push((module, message.trim_end().to_owned()));
            }
        }
    }
    violations.sort_by_key(|&(module, _)| module);
    Ok(violations)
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
