//! Preserve regions of scalar references, for the objects that a call or a region needs in place or alive.

use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::CALLEE_ROOTED;
use juliair_core::ir::{Builder, Call, List, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::parts::{Rebuilder, Recipe, check_bases};
use crate::contract::calls::{ROOTS, is_required_tail_call};
use crate::contract::references::holds_gc_pointer;
use crate::escape::regions::Regions;
use crate::roots::analysis::objects::{ObjectId, Objects};
use crate::roots::analysis::scan::Scan;

pub(super) struct Pins<'ir> {
    /// Safepoints, with the objects of their derived arguments and of their bundles of roots.
    calls: Vec<(Call<'ir>, List<ObjectId>)>,
    /// The starts of regions that name something other than scalar references.
    regions: Vec<(Call<'ir>, List<ObjectId>)>,
    intrinsics: Option<Regions<'ir>>,
}

impl<'ir> Pins<'ir> {
    /// # Errors
    /// If a call needs an object in place that cannot be kept there.
    pub(super) fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let Scan { objects, safepoints, sites, cfg, .. } = scan;
        let mut pins = Self { calls: Vec::new(), regions: Vec::new(), intrinsics: Regions::new(cx.module()) };
        for call in safepoints.iter().map(|safepoint| safepoint.call) {
            let mut held = List::new();
            for argument in call.arguments() {
                held.extend(pointed_into(argument, objects)?);
            }
            if !held.is_empty() && !cx.runtime().can_pin() {
                return Err(refusal("a pointer into an object is passed to a call that may move the object", call));
            }
            for root in call.bundles().filter(|bundle| bundle.tag() == ROOTS).flat_map(|bundle| bundle.values()) {
                held.extend(objects_of(root, objects)?);
            }
            if !held.is_empty() && is_required_tail_call(call.inst()) {
                return Err(refusal(
                    "a guaranteed tail call needs an object kept for it, and the frame is gone by then",
                    call,
                ));
            }
            if !held.is_empty() {
                pins.calls.push((call, held));
            }
        }
        let is_start =
            |site: &&(Call<'ir>, Intrinsic)| site.1 == Intrinsic::GcPreserveBegin && cfg.id(site.0.block()).is_some();
        for &(begin, _) in sites.intrinsics.iter().filter(is_start) {
            let is_plain = |value: Value<'ir>| {
                !holds_gc_pointer(value.ty()) || matches!(Recipe::of(value, objects), Recipe::Reload)
            };
            if !begin.arguments().all(is_plain) {
                let held: Result<Vec<_>, _> = begin.arguments().map(|value| objects_of(value, objects)).collect();
                pins.regions.push((begin, held?.into_iter().flatten().collect()));
            }
        }
        match pins.calls.first().or(pins.regions.first()) {
            Some((call, _)) if pins.intrinsics.is_none() => {
                Err(Error::new(ErrorKind::Declaration, "the intrinsics of preserve regions are declared wrongly")
                    .at(call.value())
                    .with_remedy("correct or remove those declarations"))
            }
            _ => Ok(pins),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.regions.is_empty()
    }

    pub(super) fn apply(&self, rebuilder: &mut Rebuilder<'ir>, objects: &mut Objects<'ir>, cx: &PassContext<'ir>) {
        let Some(regions) = &self.intrinsics else { return };
        let mut begin = |call: Call<'ir>, held: &[ObjectId]| {
            let references: List<_> = held.iter().map(|&id| rebuilder.reference(id, objects)).collect();
            regions.begin(Builder::before(call.inst()), &references)
        };
        for (call, held) in &self.calls {
            let token = begin(*call, held);
            if !call.is_terminator() {
                regions.end(Builder::after(call.inst()), token);
                continue;
            }
            // In a handler that other calls share the region stays open, which only keeps its objects longer.
            for next in call.block().successors().into_iter().filter(|next| next.has_one_use()) {
                next.insertion_point().into_iter().for_each(|first| regions.end(Builder::before(first), token));
            }
        }
        for (old, held) in &self.regions {
            old.replace_uses_with(begin(*old, held));
            cx.erase(old.inst());
        }
    }
}

fn objects_of<'ir>(value: Value<'ir>, objects: &Objects<'ir>) -> Result<List<ObjectId>, Error> {
    if holds_gc_pointer(value.ty()) {
        check_bases(value, objects)?;
    }
    Ok(objects.known_bases(value).iter().map(|base| base.object).filter(|id| id.is_defined()).collect())
}

/// The objects that `argument` points into without being a reference, which its callee could root.
fn pointed_into<'ir>(argument: Value<'ir>, objects: &mut Objects<'ir>) -> Result<List<ObjectId>, Error> {
    let shape = objects.shapes.of(argument.ty());
    let is_callee_rooted = argument.ty().address_space() == Some(CALLEE_ROOTED) && objects.base(argument, 0).is_exact;
    if shape.lanes == shape.tracked || is_callee_rooted {
        return Ok(List::new());
    }
    check_bases(argument, objects)?;
    let derived: List<u32> =
        (0..shape.lanes).filter(|&lane| !objects.shapes.path(argument.ty(), lane).is_tracked).collect();
    Ok(derived.into_iter().map(|lane| objects.base(argument, lane).object).filter(|id| id.is_defined()).collect())
}

fn refusal(message: &str, call: Call<'_>) -> Error {
    Error::new(ErrorKind::UnsupportedInput, message)
        .at(call.value())
        .with_remedy("pass the object and the offset apart, or `mark_leaf` a callee that never collects")
}
