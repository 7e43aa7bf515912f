//! Rooting the references in an area that stays on the stack, because it holds other data too.

use juliair_core::dialect::Behaviour;
use std::ops::Range;

use juliair_core::ir::{Inst, Kind, LlvmIntrinsic};
use juliair_core::{Error, ErrorKind};

use super::areas::Area;
use super::effects::{Copy, Effects, Read, Span, Store, overlap};
use super::mirrors::{Clearing, Mirror};
use super::{Group, Planner};
use crate::contract::calls::is_safepoint;
use crate::contract::copies::Bytes;
use crate::contract::references::{is_gc_pointer, reference_offsets};

/// The references in the type of one area that are followed.
pub(super) const MOST_LANES: usize = 1 << 12;
pub(super) const INITIAL_REFRESHES: usize = 1 << 14;
pub(super) const REFRESHES_PER_ACCESS: usize = 16;
/// How many accesses or instructions a search looks at, before it takes the worst case.
const SEARCH_BUDGET: usize = 64;

pub(super) const OWN_ALLOCA: &str = "give the references an alloca of their own, which holds nothing else";

pub(super) fn refusal(message: &str, culprit: Inst<'_>, remedy: impl Into<String>) -> Error {
    Error::new(ErrorKind::UnsupportedInput, message).at(culprit.value()).with_remedy(remedy)
}

/// The offsets of an area's references, ascending.
pub(super) struct ReferencePlaces {
    pub(super) offsets: Vec<i64>,
    pub(super) word: i64,
}

impl ReferencePlaces {
    /// The indices of those that `span` touches.
    fn within(&self, span: &Span) -> Range<usize> {
        span.as_ref().map_or(0..self.offsets.len(), |span| {
            let before = |end: i64| self.offsets.partition_point(|&offset| offset < end);
            before(span.start.saturating_sub(self.word - 1))..before(span.end)
        })
    }

    pub(super) fn touches(&self, span: &Span) -> bool {
        !self.within(span).is_empty()
    }
}

/// The effects on one area: those that are surely its own, and those that it shares with its group.
#[derive(Clone, Copy)]
pub(super) struct Both<'a, 'ir> {
    pub(super) own: &'a Effects<'ir>,
    pub(super) shared: &'a Effects<'ir>,
}

impl<'a, 'ir> Both<'a, 'ir> {
    /// A shared access may touch any byte, and the worst come first, so a few tell as much as all.
    pub(super) fn sample<T: 'a>(self, list: impl Fn(&'a Effects<'ir>) -> &'a Vec<T>) -> impl Iterator<Item = &'a T> {
        list(self.own).iter().chain(list(self.shared).iter().take(SEARCH_BUDGET))
    }

    pub(super) fn escape(self) -> Option<Inst<'ir>> {
        self.own.escape.or(self.shared.escape)
    }
}

fn copies_of_references<'a, 'ir: 'a>(
    lanes: &ReferencePlaces,
    effects: Both<'_, 'ir>,
    copies: impl Iterator<Item = &'a Copy<'ir>>,
    is_mirrored: bool,
) -> impl Iterator<Item = &'a Copy<'ir>> {
    let is_loaded = effects.sample(|effects| &effects.reads).any(|read| read.loaded.is_some());
    let is_split = effects.own.has_data_beside_roots
        || effects.shared.has_data_beside_roots
        || effects.own.poisoned.iter().any(|bytes| lanes.touches(&Some(bytes.clone())));
    // A mirror loads what any copy has written, sooner or later.
    let is_valid =
        move |copy: &Copy<'ir>| is_loaded || !is_split && (is_mirrored || copy.bytes > Bytes::ReferencesIfLoaded);
    copies.filter(move |copy| lanes.touches(&copy.span) && is_valid(copy))
}

impl<'ir> Planner<'_, 'ir> {
    pub(super) fn plan_mixed(
        &mut self,
        area: Area<'ir>,
        own: &Effects<'ir>,
        group: &mut Group<'ir>,
    ) -> Result<(), Error> {
        let needs_shared_shadows = !std::mem::replace(&mut group.has_shadows, true);
        let effects = Both { own, shared: &group.effects };
        let module = self.cx.module();
        let offsets = reference_offsets(area.ty, area.count.unwrap_or(1), module, MOST_LANES);
        let is_mirrorable = offsets.is_some() && self.is_fixed(area);
        // Where there are too many to list, any access may touch one.
        let word = if offsets.is_some() && area.count.is_some() { module.pointer_size(0).into() } else { i64::MAX };
        let mut lanes = ReferencePlaces { offsets: offsets.unwrap_or_else(|| vec![0]), word };

        let mut first_need = None;
        if !self.scan.safepoints.is_empty() {
            first_need = self.add_untyped_lanes(&mut lanes, effects)?;
            first_need = first_need.or(self.first_need_of_mirror(&lanes, effects)?);
        }
        let shared_stores = effects.shared.stores.iter().filter(|_| needs_shared_shadows);
        for store in own.stores.iter().chain(shared_stores) {
            let is_mirrored = first_need.is_some() && store.span.is_some() && lanes.touches(&store.span);
            if !is_mirrored && (self.scan.safepoints.is_empty() || self.is_steady(store)) {
                self.add_shadow(store.inst, store.inst.operand(store.value))?;
            }
        }
        match first_need {
            Some(write) if !is_mirrorable => {
                let message = "objects are written among other data in an alloca that is dynamic or too large to root";
                return Err(refusal(message, write, OWN_ALLOCA));
            }
            Some(_) => self.add_mirror(area, lanes, effects)?,
            None if !self.may_be_read_unset(&lanes, effects) => return Ok(()),
            None => {}
        }
        if area.base.kind() == Kind::Alloca {
            let lifetime_markers = effects.sample(|effects| &effects.lifetime_markers).copied().collect();
            self.roots.clearings.push(Clearing { area, lifetime_markers });
        }
        Ok(())
    }

    /// Whether a shadow can stand for a store. It holds only what the store wrote last, so each turn must replace that.
    pub(super) fn is_steady(&self, store: &Store<'ir>) -> bool {
        if !self.repeats(store.inst) || store.inst.operand(store.value).kind().is_constant() {
            return true;
        }
        let mut address = store.inst.operand(store.address);
        for _ in 0..SEARCH_BUDGET {
            let Some(inst) = address.as_inst().filter(|&inst| self.repeats(inst)) else { return store.is_plain };
            let is_fixed_offset = matches!(inst.kind(), Kind::Gep | Kind::BitCast | Kind::AddrSpaceCast)
                && inst.operands().skip(1).all(|index| index.as_inst().is_none_or(|index| !self.repeats(index)));
            if !is_fixed_offset {
                break;
            }
            address = inst.operand(0);
        }
        store.is_plain && store.span.is_some()
    }

    /// The first write that shadows cannot root.
    ///
    /// # Errors
    /// If a mirror could not either.
    fn first_need_of_mirror(
        &self,
        lanes: &ReferencePlaces,
        effects: Both<'_, 'ir>,
    ) -> Result<Option<Inst<'ir>>, Error> {
        if lanes.offsets.is_empty() {
            return Ok(None);
        }
        if let Some(escape) = effects.escape() {
            let message = "the address of objects among other data on the stack goes where its writes cannot be seen";
            return Err(refusal(message, escape, format!("{OWN_ALLOCA}, or only pass the address as an argument")));
        }
        let copies: Vec<_> =
            copies_of_references(lanes, effects, effects.sample(|effects| &effects.copies), false).collect();
        if let Some(copy) = copies.iter().find(|copy| copy.is_unkept) {
            let message =
                "a call may write objects among other data on the stack and then collect, before they get roots";
            let remedy = format!("{OWN_ALLOCA}, pass and return the struct by value, or mark the parameter `readonly`");
            return Err(refusal(message, copy.inst, remedy));
        }
        let mut stores = effects.sample(|effects| &effects.stores);
        let unsteady = stores.find(|store| lanes.touches(&store.span) && !self.is_steady(store));
        Ok(copies.first().map(|copy| copy.inst).or(unsteady.map(|store| store.inst)))
    }

    /// Finds the references that lie where the area's type has none and that no shadow can hold, and returns an
    /// instruction that needs them mirrored.
    ///
    /// # Errors
    /// If such a place may hold a number too, which must not become a root.
    pub(super) fn add_untyped_lanes(
        &self,
        lanes: &mut ReferencePlaces,
        effects: Both<'_, 'ir>,
    ) -> Result<Option<Inst<'ir>>, Error> {
        let has_one_type = self.cx.has(Behaviour::PLACES_HAVE_ONE_TYPE);
        let copies = || effects.sample(|effects| &effects.copies);
        let mut untyped: Vec<(Inst<'ir>, &Span)> = Vec::new();
        for store in effects.sample(|effects| &effects.stores) {
            if !lanes.touches(&store.span) && !self.is_steady(store) {
                untyped.push((store.inst, &store.span));
            }
        }
        // A number that is loaded and stored may be a short copy, but is far more often a number.
        let is_opaque =
            |copy: &&Copy<'ir>| copy.inst.kind().is_call() && copy.bytes >= Bytes::ReferencesIfTypedOrLoaded;
        let opaque: Vec<&Copy<'ir>> = copies().filter(is_opaque).collect();
        let may_be_written_elsewhere = !has_one_type && effects.escape().is_some();
        if !opaque.is_empty() || may_be_written_elsewhere {
            let is_copied =
                |span: &Span| opaque.len() > SEARCH_BUDGET || opaque.iter().any(|it| overlap(&it.span, span));
            // What a callee keeps alive for its caller, it cannot keep up to date.
            let is_unkept = opaque.iter().any(|copy| copy.is_unkept || self.exposes && is_safepoint(copy.inst));
            let mut is_any_late = is_unkept || effects.escape().is_some();
            for read in effects.sample(|effects| &effects.reads) {
                let is_late = is_unkept || self.may_follow_safepoint(read, &opaque);
                is_any_late |= is_late;
                let is_untyped = read.loaded.is_some() && !lanes.touches(&read.span);
                if is_late && is_untyped && (may_be_written_elsewhere || is_copied(&read.span)) {
                    untyped.push((read.inst, &read.span));
                }
            }
            for copy in opaque.iter().filter(|copy| is_any_late && copy.bytes == Bytes::References) {
                if !lanes.touches(&copy.span) {
                    untyped.push((copy.inst, &copy.span));
                }
            }
        }
        for &(inst, span) in &untyped {
            let may_be_number = || effects.sample(|effects| &effects.data).any(|data| overlap(data, span));
            let is_cheap = untyped.len() <= SEARCH_BUDGET;
            match span {
                Some(bytes)
                    if has_one_type && is_cheap && bytes.end - bytes.start == lanes.word && !may_be_number() =>
                {
                    lanes.offsets.push(bytes.start);
                }
                _ => {
                    let message = "objects are kept on the stack where the type of their alloca has no references";
                    let remedy = "give the alloca a type with references in those places, and nothing else there";
                    return Err(refusal(message, inst, remedy));
                }
            }
        }
        lanes.offsets.sort_unstable();
        lanes.offsets.dedup();
        Ok(untyped.first().map(|&(inst, _)| inst))
    }

    /// Whether a collection may come between the last of `writes` and the end of `read`.
    fn may_follow_safepoint(&self, read: &Read<'ir>, writes: &[&Copy<'ir>]) -> bool {
        // A write that may leave some of the bytes alone shields the read only if no other can have put anything there.
        let shields = |write: &Copy<'ir>| match (&write.span, &read.span) {
            (Some(written), Some(read)) if written.start <= read.start && read.end <= written.end => true,
            _ => {
                let is_callee = write.inst.as_call().is_some_and(|call| call.llvm_intrinsic().is_none());
                let is_other = |other: &&Copy<'ir>| other.inst != write.inst && overlap(&other.span, &read.span);
                overlap(&write.span, &read.span)
                    && (is_callee || !self.repeats(write.inst))
                    && !writes.iter().take(SEARCH_BUDGET).any(is_other)
            }
        };
        let is_write = |inst| writes.iter().take(SEARCH_BUDGET).any(|write| write.inst == inst && shields(write));
        // A call that reads what only it writes finds nothing there yet.
        if writes.iter().all(|write| write.inst == read.inst) && !self.repeats(read.inst) {
            return false;
        }
        let previous = |inst: &Inst<'ir>| {
            inst.previous().or_else(|| match self.scan.cfg.predecessors(self.scan.cfg.id(inst.block())?) {
                &[only] => Some(self.scan.cfg.block(only).terminator()),
                _ => None,
            })
        };
        let mut earlier = std::iter::successors(previous(&read.inst), previous).take(SEARCH_BUDGET);
        is_safepoint(read.inst) || !earlier.find(|&inst| is_write(inst) || is_safepoint(inst)).is_some_and(is_write)
    }

    fn add_mirror(&mut self, area: Area<'ir>, lanes: ReferencePlaces, effects: Both<'_, 'ir>) -> Result<(), Error> {
        let mut refreshes = Vec::new();
        let mut has_callee = false;
        for part in [effects.own, effects.shared] {
            for copy in copies_of_references(&lanes, effects, part.copies.iter(), true) {
                has_callee |=
                    is_safepoint(copy.inst) || copy.inst.as_call().is_some_and(|it| it.llvm_intrinsic().is_none());
                refreshes.push((copy.inst, lanes.within(&copy.span)));
            }
            for store in part.stores.iter().filter(|store| lanes.touches(&store.span)) {
                self.roots.undefined.find(store.inst, store.value);
                if store.span.is_some() || !self.is_steady(store) {
                    refreshes.push((store.inst, lanes.within(&store.span)));
                }
            }
        }
        // A callee that has written may jump back instead of returning.
        for safepoint in self.scan.safepoints.iter().filter(|safepoint| has_callee && safepoint.returns_twice) {
            refreshes.push((safepoint.call.inst(), lanes.within(&None)));
        }
        refreshes.dedup();
        for (write, refreshed) in &refreshes {
            let Some(left) = self.refreshes_left.checked_sub(refreshed.len()) else {
                let message = "too many writes may each change many objects among other data on the stack";
                return Err(refusal(message, *write, OWN_ALLOCA));
            };
            self.refreshes_left = left;
        }
        self.roots.mirrors.push(Mirror { base: area.base, offsets: lanes.offsets, refreshes });
        Ok(())
    }

    /// Whether a reference may be read before anything has written it. A front end would not do that, but LLVM moves a
    /// load above the branch that guards it, and the result gets a root.
    fn may_be_read_unset(&self, lanes: &ReferencePlaces, effects: Both<'_, 'ir>) -> bool {
        let own = effects.own;
        let is_split = own.has_data_beside_roots || effects.shared.has_data_beside_roots;
        // The memory is undefined again each time that its lifetime starts.
        let starts = own.lifetime_markers.iter().filter_map(|marker| marker.as_call()?.llvm_intrinsic());
        let restarts = starts.filter(|&marker| marker == LlvmIntrinsic::LifetimeStart).count() > 1;
        let mut steps = SEARCH_BUDGET * (own.reads.len() + own.fills.len());
        let mut is_set = |read: Inst<'ir>, bytes: Range<i64>| {
            own.fills.iter().any(|&(fill, ref filled)| {
                steps = steps.saturating_sub(1);
                let precedes = || match fill.block() == read.block() {
                    true => fill != read && fill.comes_before(read),
                    false => !restarts && self.cx.dominators(self.scan.function).dominates(fill.value(), read),
                };
                steps > 0 && filled.start <= bytes.start && bytes.end <= filled.end && precedes()
            })
        };
        effects.sample(|effects| &effects.reads).any(|read| {
            // Julia itself starts a new object's references as null, and copies only those that are set.
            let is_copy_to_heap = self.cx.has(Behaviour::HANDS_ON_ONLY_SET_REFERENCES)
                && read.inst.as_call().is_some_and(|call| call.llvm_intrinsic().is_some())
                && is_gc_pointer(read.inst.operand(0).ty());
            let (touched, is_typed) = (lanes.within(&read.span), read.loaded.is_some());
            if is_typed && touched.is_empty() {
                return read.span.clone().is_none_or(|bytes| !is_set(read.inst, bytes));
            }
            let is_unset = |&offset: &i64| !is_set(read.inst, offset..offset.saturating_add(lanes.word));
            (is_typed || !is_split && !is_copy_to_heap) && lanes.offsets[touched].iter().any(is_unset)
        })
    }
}
