//! The defined functions of a module, callees first.

use juliair_core::ir::{Function, HandleMap, List, Module};

pub(in crate::escape) struct CallOrder<'ir> {
    /// Each comes after those that it calls directly, but for a recursion.
    pub(in crate::escape) functions: Vec<Function<'ir>>,
    /// For each, the positions of those that call it.
    pub(super) callers: Vec<List<usize>>,
}

impl<'ir> CallOrder<'ir> {
    pub(in crate::escape) fn of(module: Module<'ir>) -> Self {
        let defined: Vec<_> = module.functions().into_iter().filter(|function| !function.is_declaration()).collect();
        let indices: HandleMap<_, _> = defined.iter().copied().zip(0..).collect();
        let callees_of = |function: &Function<'ir>| {
            let mut callees: List<usize> =
                function.calls_made().filter_map(|(_, callee)| indices.get(&callee).copied()).collect();
            callees.sort_unstable();
            callees.dedup();
            callees
        };
        let callees: Vec<_> = defined.iter().map(callees_of).collect();

        let (mut postorder, mut is_seen) = (Vec::with_capacity(defined.len()), vec![false; defined.len()]);
        let mut path: Vec<(usize, usize)> = Vec::new();
        for root in 0..defined.len() {
            path.extend((!std::mem::replace(&mut is_seen[root], true)).then_some((root, 0)));
            while let Some((function, visited)) = path.pop() {
                let Some(&callee) = callees[function].get(visited) else {
                    postorder.push(function);
                    continue;
                };
                path.push((function, visited + 1));
                path.extend((!std::mem::replace(&mut is_seen[callee], true)).then_some((callee, 0)));
            }
        }

        let mut positions = vec![0; defined.len()];
        postorder.iter().enumerate().for_each(|(position, &index)| positions[index] = position);
        let mut callers = vec![List::new(); defined.len()];
        for (caller, callees) in callees.iter().enumerate() {
            callees.iter().for_each(|&callee| callers[positions[callee]].push(positions[caller]));
        }
        Self { functions: postorder.into_iter().map(|index| defined[index]).collect(), callers }
    }

    /// Whether any calls another, or could through its address.
    pub(in crate::escape) fn has_calls(&self) -> bool {
        self.functions.iter().any(|function| function.is_used())
    }
}
