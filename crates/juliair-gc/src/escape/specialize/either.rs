//! A reference that is either a new object or some other one. If it is only read, each use can choose, and the new object
//! then meets the other nowhere.

use juliair_core::PassContext;
use juliair_core::ir::{Builder, HandleSet, Inst, Kind, List, Value};

use super::uses::is_field_access;
use crate::contract::flows::merged_operands;
use crate::contract::references::is_reference;
use crate::escape::analysis::{EscapeAnalysis, Role, Site, Via};
use crate::escape::choice::{empty_twin, fork, join};
use crate::escape::paths::ThrowingPaths;

/// Each use gets a branch.
const MOST_SITES: usize = 48;

pub(super) struct Either<'ir> {
    pub(super) is_new: Value<'ir>,
    pub(super) new: Value<'ir>,
    /// What the uses have so far.
    pub(super) other: Inst<'ir>,
}

/// The uses of `reference`, if it is only read and tested, but for `exits` and paths that throw.
pub(super) fn only_reads<'ir>(
    reference: Inst<'ir>,
    exits: &HandleSet<Inst<'ir>>,
    paths: &ThrowingPaths<'ir>,
    cx: &PassContext<'ir>,
) -> Option<Vec<Site<'ir>>> {
    let sites = EscapeAnalysis::of(reference).sites.into_vec();
    let is_harmless = |site: &Site<'ir>| match site.role {
        _ if site.via != Via::Object => false,
        Role::Derives | Role::Typeof | Role::WordTest => true,
        _ if is_field_access(site, cx) => !site.writes(),
        _ if site.compared_with().is_some_and(|other| other.kind().is_constant()) => true,
        Role::Escapes(_) if exits.contains(&site.inst) => site.parent.is_none(),
        Role::Escapes(_) => {
            site.inst.kind() != Kind::Phi
                && !site.inst.is_terminator()
                && site.compared_with().is_none()
                && paths.contains(site.inst.block())
        }
        _ => false,
    };
    (is_reference(reference.ty()) && sites.len() <= MOST_SITES && sites.iter().all(is_harmless)).then_some(sites)
}

impl<'ir> Either<'ir> {
    /// Takes `new`, which dominates `merge`, out of that.
    pub(super) fn of_merge(merge: Inst<'ir>, new: Value<'ir>) -> Self {
        let truth = merge.function().module().int_type(1);
        let is_new = empty_twin(merge, truth);
        for (index, operand) in
            (u32::from(merge.kind() == Kind::Select)..).zip(merged_operands(merge).collect::<List<_>>())
        {
            is_new.set_operand(index, truth.constant((operand == new).into()));
            if operand == new {
                merge.set_operand(index, new.ty().null());
            }
        }
        Self { is_new: is_new.value(), new, other: merge }
    }

    /// Has each use, but for `exits`, choose between the two.
    pub(super) fn serve_uses(&self, exits: &HandleSet<Inst<'ir>>, cx: &PassContext<'ir>) {
        let sites = EscapeAnalysis::of(self.other).sites;
        for site in sites.iter().filter(|site| site.role != Role::Derives && !exits.contains(&site.inst)) {
            if matches!(site.role, Role::Escapes(_)) && site.compared_with().is_none() {
                let here = Builder::before(site.inst);
                let object = here.select(self.is_new, self.new, self.other.value());
                site.inst.set_operand(site.operand, derive(site, &sites, object, here));
                continue;
            }
            let arms = fork(self.is_new, site.inst, cx);
            let copies = arms.map(|arm| Builder::before(arm).copy(site.inst));
            copies[0].set_operand(site.operand, derive(site, &sites, self.new, Builder::before(copies[0])));
            if !site.inst.ty().is_void() {
                site.inst.replace_uses_with(join(arms, copies.map(|copy| copy.value())));
            }
            cx.erase(site.inst);
        }
    }
}

/// Repeats for `object` the casts and GEPs that lead to the operand of `site`.
fn derive<'ir>(site: &Site<'ir>, sites: &[Site<'ir>], object: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
    let parents = std::iter::successors(site.parent, |&index| sites[index as usize].parent);
    let steps: List<_> = parents.map(|index| &sites[index as usize]).collect();
    steps.into_iter().rev().fold(object, |pointer, step| {
        let copy = here.copy(step.inst);
        copy.set_operand(step.operand, pointer);
        copy.value()
    })
}
