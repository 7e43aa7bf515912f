//! Passing an object's fields in the place of the object.
//!
//! The allocation moves into the callee: a worker starts by making an object of the fields that it is given, and ends by
//! replying with those that it has changed. Sinking then removes the allocation from both functions. That is right if
//! nothing else has the object at the call, and the callee either does not keep it or is its last user.

mod build;
mod plan;
mod verdict;

use juliair_core::Error;
use juliair_core::ir::{Function, HandleSet, Kind, List, Value};

pub(super) use self::build::WriteBack;
use super::Specializer;
use super::blueprint::Blueprint;
use super::uses::Subject;
use crate::contract::flows::merged_operands;
use crate::contract::references::is_reference;
use crate::escape::allocation::Allocation;
use crate::escape::analysis::{EscapeAnalysis, Site};

const MOST_NAMES: usize = 16;

impl<'ir> Specializer<'_, 'ir> {
    /// Passes the fields of each new object of `function` that can then leave the heap, and says whether there was one.
    pub(super) fn pass_fields(&mut self, function: Function<'ir>) -> Result<bool, Error> {
        let (mut seen, mut has_changed) = (HandleSet::default(), false);
        for allocation in Allocation::all_in(function, self.cx)? {
            let object = allocation.call.value();
            let Some(blueprint) = Blueprint::of(object, self.cx).filter(|_| !seen.contains(&object)) else { continue };
            let is_alike = |other| Blueprint::of(other, self.cx).is_some_and(|other| other.key == blueprint.key);
            let names = web_of(object, is_alike);
            seen.extend(names.iter().copied());
            let (exits, code) = (HandleSet::default(), self.code_in(&names));
            let subject = Subject { function, names: &names, exits: &exits, blueprint: &blueprint, code: &code };
            // Without a callee that has failed, the object may still avoid the heap on some paths.
            while let Some(plan) = self.plan(&subject).filter(|plan| plan.is_worthwhile && plan.has_calls()) {
                let failures = self.workers.failure_count();
                has_changed |= self.carry_out(&plan, &subject)?;
                if failures == self.workers.failure_count() {
                    break;
                }
            }
        }
        Ok(has_changed)
    }
}

/// `object` with the phis and selects that it meets others in, if all those others are new too. Otherwise it is alone.
pub(super) fn web_of<'ir>(object: Value<'ir>, is_new: impl Fn(Value<'ir>) -> bool) -> List<Value<'ir>> {
    let mut names = List::from_slice(&[object]);
    for next in 0.. {
        let Some(name) = names.get(next).and_then(|name| name.as_inst()) else { break };
        let is_merge = matches!(name.kind(), Kind::Phi | Kind::Select);
        let sites = EscapeAnalysis::of(name).sites;
        let later = sites.into_iter().filter(Site::is_whole_merge).map(|site| site.inst.value());
        for other in later.chain(merged_operands(name).filter(|_| is_merge)) {
            if names.contains(&other) {
                continue;
            }
            let fits = matches!(other.kind(), Kind::Phi | Kind::Select) || is_new(other);
            if !fits || !is_reference(other.ty()) || names.len() == MOST_NAMES {
                return List::from_slice(&[object]);
            }
            names.push(other);
        }
    }
    names
}
