//! The pass that finds the functions which cannot collect, so that calling them needs no roots.

use juliair_core::ir::{Function, HandleMap, HandleSet, Module};
use juliair_core::{Changed, Error, ModulePass, Options, Pass, PassContext, PassInfo};

use super::hooks::{mark_leaf, required_collector};
use crate::contract::calls::{Collects, collects, may_collect_when_called, returns_twice};

/// It runs once allocations and polls are calls. Root placement refuses a safepoint in a leaf, which checks each finding.
pub(crate) struct FindLeaves;

impl Pass for FindLeaves {
    const INFO: PassInfo =
        PassInfo::new("jl-find-leaves", "Mark the functions that reach no allocation, poll or unknown code");

    fn from_options(options: &Options) -> Result<Self, Error> {
        required_collector(options.runtime(), "the pass").map(|_| Self)
    }
}

impl ModulePass for FindLeaves {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let is_candidate = |function: &Function<'ir>| function.is_exact() && may_collect_when_called(*function);
        let candidates: Vec<_> = module.functions().into_iter().filter(is_candidate).collect();
        // Each is a leaf until it is shown to reach a collection, so that recursion is no obstacle.
        let mut leaves: HandleSet<_> = candidates.iter().copied().collect();
        let (mut callers, mut collecting) = (HandleMap::<_, Vec<_>>::default(), Vec::new());
        for &function in &candidates {
            for call in function.instructions().filter_map(|inst| inst.as_call()) {
                match (collects(call), call.callee()) {
                    (Collects::Never, _) => {}
                    (Collects::Maybe, Some(callee)) if leaves.contains(&callee) && !returns_twice(call) => {
                        callers.entry(callee).or_default().push(function);
                    }
                    _ => collecting.push(function),
                }
            }
        }
        while let Some(function) = collecting.pop() {
            if leaves.remove(&function) {
                collecting.extend(callers.remove(&function).into_iter().flatten());
            }
        }
        candidates.into_iter().filter(|function| leaves.contains(function)).for_each(mark_leaf);
        cx.count("leaves", leaves.len());
        Ok(Changed::instructions_if(!leaves.is_empty()))
    }
}
