//! Summaries as a file, for separate compilation.

use std::collections::BTreeMap;

use juliair_core::inkwell::module::Module;
use juliair_core::{Error, ErrorKind, Runtime, inspect, verify_module};
use serde::{Deserialize, Serialize};

use crate::contract::summaries::{Claim, EXPORTED, FunctionSummary, IMPORTED};

/// The version of the file's layout.
const FORMAT: u64 = 1;

/// The summaries of the functions that some modules export, for the modules that call them.
///
/// A call of an imported function that never collects needs no roots, and its caller may then be a leaf too. As with a
/// header in C, the callers must be lowered again when the summaries change.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{Collector, LowerGc, Runtime, SavedSummaries, ThreadState, parse_module};
///
/// let runtime = Runtime::custom(Collector::new("allocate", ThreadState::Argument))?;
/// let context = Context::create();
/// let library = parse_module(&context, "
///     define i64 @length(ptr addrspace(10) %array) {
///       %length = load i64, ptr addrspace(10) %array
///       ret i64 %length
///     }", "library")?;
/// LowerGc::default().run(&runtime, &library)?;
/// let file = SavedSummaries::of(&library, &runtime)?.to_json();
///
/// let program = parse_module(&context, "declare i64 @length(ptr addrspace(10))", "program")?;
/// let summaries = SavedSummaries::from_json(&file)?;
/// assert!(!summaries.get("length").unwrap().may_collect);
/// summaries.import_into(&program, &runtime)?;
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SavedSummaries(BTreeMap<String, Claim>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u64,
    functions: BTreeMap<String, Claim>,
}

impl SavedSummaries {
    /// Those that [`LowerGc`](crate::LowerGc) or [`Summarize`](crate::Summarize) has left on the definitions of a module.
    /// A function whose name is not UTF-8 is left out.
    ///
    /// # Errors
    /// If the module is not valid, or has a malformed summary.
    pub fn of(lowered: &Module<'_>, runtime: &Runtime) -> Result<Self, Error> {
        verify_module(lowered)?;
        inspect(lowered, runtime, |cx| {
            let mut saved = Self::default();
            let functions = cx.module().functions().into_iter();
            for function in functions.filter(|it| it.is_exact() && it.has_name() && !it.has_local_linkage()) {
                saved.0.extend(String::from_utf8(function.name_bytes()).ok().zip(Claim::read(function, EXPORTED)?));
            }
            Ok(saved)
        })
    }

    /// The summary of the function with this name.
    pub fn get(&self, name: &str) -> Option<&FunctionSummary> {
        self.0.get(name).map(|claim| &claim.summary)
    }

    /// Adds those of another module.
    ///
    /// # Errors
    /// If the two say different things of one name. Nothing is added then.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        if let Some((name, _)) = other.0.iter().find(|&(name, claim)| self.0.get(name).is_some_and(|it| it != claim)) {
            return Err(Error::new(ErrorKind::Summary, format!("`{name}` has two different summaries"))
                .with_remedy("leave out the older file, or rename one of the two functions"));
        }
        self.0.extend(other.0);
        Ok(())
    }

    /// Gives the functions of `module`, before it is lowered, the summaries that have their names. Lowering trusts those of
    /// declarations, and proves those of definitions.
    ///
    /// # Errors
    /// If the module is not valid, or a function has another type than its summary. Nothing is changed then.
    pub fn import_into(&self, module: &Module<'_>, runtime: &Runtime) -> Result<(), Error> {
        verify_module(module)?;
        inspect(module, runtime, |cx| {
            let named = self.0.iter().filter_map(|(name, claim)| Some((cx.module().function(name)?, claim)));
            let named: Vec<_> = named.filter(|(it, _)| !it.has_local_linkage() && !it.is_interposable()).collect();
            named.iter().try_for_each(|(function, claim)| claim.check_fit(*function))?;
            named.iter().for_each(|(function, claim)| claim.write(*function, IMPORTED));
            Ok(())
        })
    }

    /// The text of the file.
    pub fn to_json(&self) -> String {
        let file = File { format: FORMAT, functions: self.0.clone() };
        serde_json::to_string_pretty(&file).expect("a summary always serialises") + "\n"
    }

    /// Reads what [`SavedSummaries::to_json`] wrote.
    ///
    /// # Errors
    /// If the text is not a file of summaries in this format.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        let malformed = |problem: String| {
            Error::new(ErrorKind::Summary, format!("this is not a file of summaries: {problem}"))
                .with_remedy("save them again, with `SavedSummaries::to_json` or `jlopt --save-summaries`")
        };
        let file: File = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|problem| malformed(problem.to_string()))?;
        match file.format {
            FORMAT => Ok(Self(file.functions)),
            other => Err(malformed(format!("its format is {other}, and this release reads {FORMAT}"))),
        }
    }
}
