//! Following a reference, and those that are loaded through it, to where they leave a function.

use juliair_core::ir::{HandleMap, Inst, Module, Value};

use super::Summaries;
use crate::contract::flows::{Flow, Loaded};
use crate::contract::references::{holds_gc_pointer, is_reference};
use crate::contract::summaries::ParameterEscape;
use crate::escape::paths::ThrowingPaths;

pub(super) struct Flows<'a, 'ir> {
    pub(super) summaries: &'a Summaries<'ir>,
    pub(super) paths: &'a ThrowingPaths<'ir>,
    pub(super) module: Module<'ir>,
}

/// How a value comes from the reference that is followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    loads: u8,
    /// It is not that object, but leads to what the object holds.
    is_owned_memory: bool,
}

impl Distance {
    fn after(self, loads: u8) -> u8 {
        self.loads.saturating_add(loads.max(self.is_owned_memory.into())).min(ParameterEscape::MOST_LOADS)
    }

    fn further(self, loads: u8) -> Self {
        if loads == 0 { self } else { Self { loads: self.after(loads), is_owned_memory: false } }
    }
}

fn note(fewest: &mut Option<u8>, loads: u8) {
    *fewest = Some(fewest.map_or(loads, |known| known.min(loads)));
}

impl<'ir> Flows<'_, 'ir> {
    /// A value is visited again only when it has come closer, which it can a few times.
    pub(super) fn from(&self, reference: Value<'ir>) -> ParameterEscape {
        let mut escape = ParameterEscape::default();
        let mut closest = HandleMap::<_, Distance>::default();
        let mut pending = vec![(reference, Distance { loads: 0, is_owned_memory: false })];
        while let Some((value, distance)) = pending.pop() {
            if closest.get(&value).is_some_and(|&known| known <= distance) {
                continue;
            }
            closest.insert(value, distance);
            for used in value.uses() {
                let Some(user) = used.user().as_inst() else { continue };
                pending.extend(self.follow(user, used.index(), distance, &mut escape).map(|it| (user.value(), it)));
            }
        }
        escape
    }

    /// Notes where one use sends a value, and returns the distance of the user's own.
    fn follow(
        &self,
        user: Inst<'ir>,
        operand: u32,
        distance: Distance,
        escape: &mut ParameterEscape,
    ) -> Option<Distance> {
        let mut send_away = |loads: u8, is_thrown: bool| {
            let is_thrown = is_thrown || self.paths.contains(user.block());
            note(if is_thrown { &mut escape.to_exception } else { &mut escape.to_heap }, distance.after(loads));
        };
        match Flow::of(user, operand) {
            Flow::Nowhere => {}
            Flow::ToValue => return Some(distance),
            Flow::IsLoadedFrom => {
                return match Loaded::of(user.ty(), self.summaries.integers_may_be_references, self.module) {
                    Loaded::Number => None,
                    Loaded::Reference => Some(distance.further(1)),
                    Loaded::OwnedMemory => Some(Distance { is_owned_memory: true, ..distance }),
                };
            }
            Flow::Away(loads) => send_away(loads, false),
            Flow::ToResult => note(&mut escape.to_result, distance.after(0)),
            Flow::ToCallee(call, index) => {
                let known = self.summaries.of_call(call).and_then(|summary| *summary.parameters.get(index as usize)?);
                let Some(callee) = known.filter(|_| holds_gc_pointer(call.operand(index).ty())) else {
                    send_away(0, false);
                    return None;
                };
                callee.to_heap.into_iter().for_each(|loads| send_away(loads, false));
                callee.to_exception.into_iter().for_each(|loads| send_away(loads, !self.paths.may_catch(call)));
                // The result may be memory that an object owns, which counts as a load further.
                return callee.to_result.map(|loads| match is_reference(call.ty()) || loads == 0 {
                    true => distance.further(loads),
                    false => Distance { is_owned_memory: true, ..distance.further(loads - 1) },
                });
            }
        }
        None
    }
}
