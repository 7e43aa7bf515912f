//! Stack memory whose references the collector reads and updates where they lie.
//!
//! It does not matter who writes such memory, or when. But each place that is listed must hold a reference at every
//! safepoint, so the memory starts as zeros, and no place may ever get a number.

use std::collections::BTreeMap;
use std::fmt;

use juliair_core::ir::{Attr, HandleSet, Inst, Kind, LlvmIntrinsic, Place, Value};
use juliair_core::{Error, ErrorKind};

use super::Planner;
use super::areas::Area;
use super::effects::{Effects, Read, Span, overlap};
use super::mirrors::Clearing;
use super::mixed::{Both, MOST_LANES, OWN_ALLOCA, ReferencePlaces, refusal};
use crate::contract::calls::Callee;
use crate::contract::copies::Bytes;
use crate::contract::parameters::through_variable;
use crate::contract::references::{holds_reference, is_all_references, reference_offsets};

/// Each is followed through the whole function.
const MOST_DYNAMIC_ALLOCAS: usize = 256;
/// How many pairs of a reference that its type does not show and of another access are compared, for one area.
const MOST_COMPARISONS: usize = 1 << 16;

pub(crate) struct Exposed<'ir> {
    pub(crate) base: Value<'ir>,
    pub(crate) references: References<'ir>,
}

pub(crate) enum References<'ir> {
    /// The offset and the number of each run of neighbouring references.
    Runs(Vec<(i64, u64)>),
    /// A dynamic `alloca` of references alone.
    Dynamic {
        per_element: u64,
        /// The calls of `llvm.stackrestore` that free it.
        ends: Vec<Inst<'ir>>,
    },
}

impl fmt::Display for References<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Runs(runs) = self else { return f.write_str("references, as many as it has room for") };
        let runs: Vec<_> = runs.iter().map(|(offset, count)| format!("{count} at {offset}")).collect();
        write!(f, "references among other data, {}", runs.join(", "))
    }
}

impl<'ir> Planner<'_, 'ir> {
    pub(super) fn expose(&mut self, area: Area<'ir>, own: &Effects<'ir>, shared: &Effects<'ir>) -> Result<(), Error> {
        let effects = Both { own, shared };
        let references = if self.is_fixed(area) { self.runs(area, effects)? } else { self.dynamic(area, effects)? };
        let Some(references) = references else { return Ok(()) };
        for store in own.stores.iter().chain(&shared.stores) {
            self.roots.undefined.find(store.inst, store.value);
        }
        if area.base.kind() == Kind::Alloca {
            // Those in unreachable blocks are no accesses, but would still let the back end share the memory.
            let direct = area.base.users().filter_map(Value::as_call).filter(|&call| Callee::of(call).is_annotation());
            let reached = own.lifetime_markers.iter().chain(&shared.lifetime_markers).copied();
            let lifetime_markers = reached.chain(direct.map(|marker| marker.inst())).collect();
            self.roots.clearings.push(Clearing { area, lifetime_markers });
        }
        self.roots.exposed.push(Exposed { base: area.base, references });
        Ok(())
    }

    fn runs(&self, area: Area<'ir>, effects: Both<'_, 'ir>) -> Result<Option<References<'ir>>, Error> {
        let module = self.cx.module();
        let word = i64::from(module.pointer_size(0));
        let Some(offsets) = reference_offsets(area.ty, area.count.unwrap_or(1), module, MOST_LANES) else {
            let message = format!("stack memory has over {MOST_LANES} references among other data");
            return Err(Error::new(ErrorKind::UnsupportedInput, message).at(area.base).with_remedy(OWN_ALLOCA));
        };
        let mut places = ReferencePlaces { offsets, word };
        self.add_stored_places(area, &mut places, effects)?;
        self.add_untyped_lanes(&mut places, effects)?;
        let runs = places.offsets.chunk_by(|&last, &next| last + word == next);
        let runs: Vec<_> = runs.map(|run| (run[0], run.len() as u64)).collect();
        Ok((!runs.is_empty()).then_some(References::Runs(runs)))
    }

    /// Adds the places that get references although the type has none there.
    ///
    /// # Errors
    /// If one is not known, or may get anything else too.
    fn add_stored_places(
        &self,
        area: Area<'ir>,
        places: &mut ReferencePlaces,
        effects: Both<'_, 'ir>,
    ) -> Result<(), Error> {
        let mut untyped = BTreeMap::new();
        for store in effects.sample(|effects| &effects.stores) {
            let ty = store.inst.operand(store.value).ty();
            match store.span.as_ref().zip(reference_offsets(ty, 1, self.cx.module(), MOST_LANES)) {
                Some((span, lanes)) => untyped.extend(lanes.into_iter().map(|lane| (span.start + lane, store.inst))),
                None if places.offsets.is_empty() => return Err(untyped_place(store.inst)),
                None => {}
            }
        }
        let word = places.word;
        let place_in = |span: &Span| span.clone().filter(|bytes| bytes.end - bytes.start == word).map(|it| it.start);
        let mut others: Vec<&Span> = effects.sample(|effects| &effects.data).collect();
        for copy in effects.sample(|effects| &effects.copies) {
            match place_in(&copy.span).filter(|_| copy.bytes == Bytes::References) {
                Some(offset) => _ = untyped.insert(offset, copy.inst),
                None => others.push(&copy.span),
            }
        }
        // Of what the caller has put in a `byval` parameter, only the loads tell.
        for read in effects.sample(|effects| &effects.reads).filter(|_| area.base.kind() != Kind::Alloca) {
            let Some(ty) = read.loaded.filter(|_| read.span.is_some() || places.offsets.is_empty()) else { continue };
            let known = read.span.as_ref().zip(reference_offsets(ty, 1, self.cx.module(), MOST_LANES));
            let (span, lanes) = known.ok_or_else(|| untyped_place(read.inst))?;
            untyped.extend(lanes.into_iter().map(|lane| (span.start + lane, read.inst)));
        }
        untyped.retain(|offset, _| places.offsets.binary_search(offset).is_err());
        let is_hidden = |read: &&Read<'ir>| {
            let mut copied = untyped.keys().map(|&offset| Some(offset..offset.saturating_add(word)));
            copies_to_stack(read.inst) && copied.any(|place| overlap(&read.span, &place))
        };
        let reads: Vec<_> = effects.sample(|effects| &effects.reads).collect();
        let is_cheap = untyped.len() * (others.len() + reads.len()) <= MOST_COMPARISONS;
        let is_followed = effects.escape().is_none() && is_cheap && !reads.iter().any(is_hidden);
        for (&offset, &store) in &untyped {
            let place = Some(offset..offset.saturating_add(places.word));
            let is_torn = places.touches(&place) || untyped.range(offset + 1..offset + places.word).next().is_some();
            if !is_followed || is_torn || others.iter().any(|other| overlap(other, &place)) {
                return Err(untyped_place(store));
            }
        }
        places.offsets.extend(untyped.keys());
        places.offsets.sort_unstable();
        Ok(())
    }

    fn dynamic(&self, area: Area<'ir>, effects: Both<'_, 'ir>) -> Result<Option<References<'ir>>, Error> {
        let (alloca, module) = (area.base.as_inst().expect("a parameter has a fixed size"), self.cx.module());
        if !holds_reference(area.ty) {
            let mut places = ReferencePlaces { offsets: Vec::new(), word: module.pointer_size(0).into() };
            self.add_untyped_lanes(&mut places, effects)?;
            let store = effects.sample(|effects| &effects.stores).next();
            return store.map_or(Ok(None), |store| Err(untyped_place(store.inst)));
        }
        let Some(bytes) = module.alloc_size(area.ty).filter(|_| is_all_references(area.ty)) else {
            return Err(refusal("a dynamic alloca holds references among other data", alloca, OWN_ALLOCA));
        };
        let is_dynamic = |memory: &&Exposed<'ir>| matches!(memory.references, References::Dynamic { .. });
        let is_one_too_many = self.roots.exposed.iter().filter(is_dynamic).count() >= MOST_DYNAMIC_ALLOCAS;
        if is_one_too_many || self.scan.first_returning_twice.is_some() {
            let message = format!(
                "references are in a dynamic alloca of a function that calls `setjmp` or has over {MOST_DYNAMIC_ALLOCAS}"
            );
            return Err(refusal(&message, alloca, "move the alloca and its uses to a function of their own"));
        }
        let per_element = bytes / u64::from(module.pointer_size(0));
        Ok(Some(References::Dynamic { per_element, ends: self.ends_of(alloca)? }))
    }

    /// The restores that free `alloca`: those of a stack that was saved before it.
    ///
    /// # Errors
    /// If two of its results may be there at once, as the frame has room for one.
    fn ends_of(&self, alloca: Inst<'ir>) -> Result<Vec<Inst<'ir>>, Error> {
        let calls = |inst: Inst<'ir>, wanted| inst.as_call().is_some_and(|call| call.llvm_intrinsic() == Some(wanted));
        let dominators = self.cx.dominators(self.scan.function);
        let is_earlier_save =
            |inst| calls(inst, LlvmIntrinsic::StackSave) && dominators.dominates(inst.value(), alloca);
        let (mut ends, mut entered) = (Vec::new(), HandleSet::default());
        let mut pending: Vec<_> = alloca.next().into_iter().collect();
        while let Some(inst) = pending.pop() {
            let mut is_unclear = inst == alloca || is_earlier_save(inst);
            if calls(inst, LlvmIntrinsic::StackRestore) {
                match through_variable(inst.operand(0)).as_inst().filter(|&save| calls(save, LlvmIntrinsic::StackSave))
                {
                    Some(save) if is_earlier_save(save) => {
                        ends.push(inst);
                        continue;
                    }
                    save => is_unclear |= save.is_none(),
                }
            }
            if is_unclear {
                let remedy =
                    "on each turn, pass the result of an `llvm.stacksave` before it straight to `llvm.stackrestore`";
                return Err(refusal(
                    "a dynamic alloca of references is not seen to be freed before it runs again",
                    alloca,
                    remedy,
                ));
            }
            match inst.next() {
                Some(next) => pending.push(next),
                None => pending.extend(
                    inst.block()
                        .successors()
                        .into_iter()
                        .filter(|&next| entered.insert(next))
                        .filter_map(|it| it.first()),
                ),
            }
        }
        Ok(ends)
    }
}

/// Whether `read` makes a copy on the stack, in which nothing would tell where untyped references have gone.
fn copies_to_stack(read: Inst<'_>) -> bool {
    let Some(call) = read.as_call() else { return false };
    if call.llvm_intrinsic().is_some() {
        let target = call.operand(0).underlying_object().as_inst().and_then(Inst::allocated_type);
        return target.is_some_and(|ty| !holds_reference(ty));
    }
    let mut copied =
        (0..call.argument_count()).filter_map(|index| call.attribute(Place::Parameter(index), Attr::ByVal)?.ty());
    copied.any(|ty| !holds_reference(ty))
}

fn untyped_place(store: Inst<'_>) -> Error {
    let remedy = "give the alloca a type with references in those places, and nothing else there";
    refusal("objects are kept on the stack where the type of their alloca has no references", store, remedy)
}
