//! Making each target's versions of the functions.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Function, HandleMap, List, Module, Place};
use juliair_core::transform::{clone_bodies, declare_copy};

use super::plan::Plan;
use super::target::leader;

/// For each target, the clones that it has of its own.
pub(super) struct Versions<'ir> {
    /// `[original, clone]`, in the module's order.
    pairs: Vec<Vec<[Function<'ir>; 2]>>,
    clones: HandleMap<(Function<'ir>, usize), Function<'ir>>,
}

impl<'ir> Versions<'ir> {
    pub(super) fn clone_for(&self, original: Function<'ir>, target: usize) -> Option<Function<'ir>> {
        self.clones.get(&(original, target)).copied()
    }

    /// The version of a function that the leader of a group runs.
    pub(super) fn of_leader(&self, original: Function<'ir>, leader: usize) -> Function<'ir> {
        self.clone_for(original, leader).unwrap_or(original)
    }
}

/// A clone calls its own target's version of a function, or else that of its group's leader.
pub(super) fn clone_functions<'ir>(plan: &Plan<'_, 'ir>, cx: &PassContext<'ir>) -> Versions<'ir> {
    let mut versions = Versions { pairs: vec![Vec::new(); plan.targets.len()], clones: HandleMap::default() };
    for marked in plan.functions {
        let original = marked.function;
        for &target in marked.targets() {
            let clone = declare_copy(original, [original.name_bytes(), format!(".{target}").into_bytes()].concat());
            if original.is_declaration() {
                clone.assume_local();
            }
            versions.pairs[target].push([original, clone]);
            versions.clones.insert((original, target), clone);
        }
    }
    for (target, own) in versions.pairs.iter().enumerate() {
        let copies: Vec<_> = own.iter().copied().filter(|[original, _]| !original.is_declaration()).collect();
        let leader = leader(plan.targets, target);
        // The later of two redirects wins.
        let redirects = if leader == target { own.clone() } else { [&versions.pairs[leader][..], own].concat() };
        clone_bodies(cx.module(), &copies, &redirects);
        cx.count("functions cloned", copies.len());
    }
    versions
}

/// Gives the originals and the clones the CPU, features and index of their targets.
pub(super) fn assign_targets<'ir>(plan: &Plan<'_, 'ir>, versions: &Versions<'ir>, module: Module<'ir>) {
    for (index, target) in plan.targets.iter().enumerate() {
        let cpu = module.string_attribute("target-cpu", target.cpu());
        let features = module.string_attribute("target-features", target.features());
        let number = module.string_attribute("julia.mv.clone", &index.to_string());
        let size = [(target.opt_size(), Attr::OptSize), (target.min_size(), Attr::MinSize)]
            .into_iter()
            .find_map(|(wanted, attr)| wanted.then(|| module.attribute(attr)));
        let assign = |function: Function<'ir>, is_cloned: bool| {
            let features = match (function.string_attribute("target-features").unwrap_or_default(), target.features()) {
                ("", _) => features,
                (own, "") => module.string_attribute("target-features", own),
                (own, added) => module.string_attribute("target-features", &format!("{own},{added}")),
            };
            let mut added = List::from_slice(&[cpu, features]);
            added.extend(is_cloned.then_some(number));
            added.extend(size.filter(|_| !function.has_attribute(Attr::OptNone)));
            function.add_attributes(Place::Function, &added);
        };
        if index == 0 {
            plan.functions.iter().for_each(|marked| assign(marked.function, marked.clones.is_some()));
        }
        versions.pairs[index].iter().for_each(|&[_, clone]| assign(clone, true));
    }
}
