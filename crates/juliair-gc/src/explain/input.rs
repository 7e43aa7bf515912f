//! What a pipeline may erase from a module: functions that are asked about, the traces of inlining, and libraries.

use juliair_core::inkwell::module::Module;
use juliair_core::ir::{Global, Kind};
use juliair_core::{Report, Runtime, inspect};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::callees::CallTarget;
use super::inlined::InlinedMethod;
use super::names::{aliases, inlined_aliases, original_of_clone, symbol};
use super::slots::Slots;
use super::summary::AllocationSummary;

/// A module before its pipeline, for a verdict that leaves out no method of the functions that are asked about.
///
/// A method may exist only inlined in its callers, and a pipeline may delete a function that it has inlined.
#[derive(Clone, Debug, Default)]
pub struct AllocationInput {
    /// The definitions that are asked about, or that such a method is inlined in.
    asked: Vec<String>,
    /// By the symbol of the function that they are inlined in.
    pub(super) inlined: FxHashMap<String, Vec<InlinedMethod>>,
    pub(super) slots: Slots,
    pub(super) keeps_frames: bool,
}

impl AllocationInput {
    /// Reads a valid module. `is_asked` gets each of a function's [aliases](crate::FunctionAllocations::aliases).
    pub fn of(module: &Module<'_>, runtime: &Runtime, is_asked: impl Fn(&str) -> bool + Sync) -> Self {
        inspect(module, runtime, |cx| {
            let mut input = Self { slots: Slots::of(cx.module()), ..Self::default() };
            let any_is_asked = |names: Vec<String>| names.iter().any(|name| is_asked(name));
            let mut answers = FxHashMap::default();
            let mut is_asked_method =
                |name: &str| *answers.entry(name.to_owned()).or_insert_with(|| any_is_asked(inlined_aliases(name)));
            for global in cx.module().globals().into_iter().filter(|&global| is_code(global)) {
                let function = global.as_function();
                let methods = function.map_or_else(Vec::new, |it| InlinedMethod::all_in(it, &mut is_asked_method));
                let symbol = symbol(global);
                if global.has_name() && (!methods.is_empty() || any_is_asked(aliases(&symbol))) {
                    input.asked.push(symbol.clone());
                }
                if !methods.is_empty() {
                    input.inlined.entry(symbol).or_default().extend(methods);
                }
            }
            input
        })
    }

    /// Has the summary keep each call's [inlined frames](crate::AllocationStep::frames), which take much memory.
    #[must_use]
    pub fn keeping_frames(self, keeps_frames: bool) -> Self {
        Self { keeps_frames, ..self }
    }

    /// [`AllocationSummary::of`] for the module after its pipeline, with the inlined methods that are asked about.
    pub fn summary(&self, module: &Module<'_>, report: &Report, runtime: &Runtime) -> AllocationSummary {
        AllocationSummary::with_input(self, module, report, runtime)
    }

    /// Whether the pipeline has deleted something that is asked about; see [`Self::add_deleted`].
    pub fn has_deleted(&self, summary: &AllocationSummary) -> bool {
        !self.deleted(summary).is_empty()
    }

    /// Adds what the pipeline has deleted, as it would have left it. `copy` is another copy of the module before the
    /// pipeline, and `run` runs that on it.
    ///
    /// # Errors
    /// Those of `run`.
    pub fn add_deleted<E>(
        &self,
        summary: &mut AllocationSummary,
        copy: &Module<'_>,
        runtime: &Runtime,
        run: impl FnOnce(&Module<'_>) -> Result<Report, E>,
    ) -> Result<(), E> {
        let deleted: FxHashSet<_> = self.deleted(summary).into_iter().collect();
        inspect(copy, runtime, |cx| {
            let globals = cx.module().globals().into_iter();
            globals.filter(|&global| deleted.contains(symbol(global).as_str())).for_each(Global::hide);
        });
        let again = self.summary(copy, &run(copy)?, runtime);
        let is_deleted = |symbol: &str| deleted.contains(symbol);
        summary.append(again, |symbol| is_deleted(symbol) || original_of_clone(symbol).is_some_and(is_deleted));
        // A pipeline may delete even what is exported.
        for symbol in self.deleted(summary) {
            summary.bodies.push(Body::calling(symbol.to_owned(), vec![CallTarget::Declared(symbol.to_owned())]));
        }
        Ok(())
    }

    fn deleted(&self, summary: &AllocationSummary) -> Vec<&str> {
        let listed = summary.bodies.iter().filter(|body| body.is_listed);
        let left: FxHashSet<_> = listed.map(|body| body.symbol.as_str()).collect();
        self.asked.iter().map(String::as_str).filter(|symbol| !left.contains(symbol)).collect()
    }
}

/// Whether a global defines a function, or another name for one.
pub(super) fn is_code(global: Global<'_>) -> bool {
    let mut target = global.value();
    while target.kind() == Kind::GlobalAlias {
        target = target.operand(0).strip_inbounds_offsets();
    }
    !global.is_declaration() && matches!(target.kind(), Kind::Function | Kind::GlobalIfunc)
}
