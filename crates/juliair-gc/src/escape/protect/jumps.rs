//! Keeping the writes to an object that a `longjmp` may jump over.
//!
//! LLVM sees no edge from a call back to `setjmp`. If it knows that nothing else has an object's address, it deletes a
//! store that only the handler reads, and forwards an older one there. So the address is made known: any call may then
//! read and write the object, `setjmp` among them.

use juliair_core::PassContext;
use juliair_core::ir::{Attr, Builder, Call, Function, Inst, Kind, List, Place};

use crate::contract::references::is_reference;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role, Site};
use crate::escape::handlers::StackLimits;
use crate::escape::order::Order;
use crate::escape::regions::Regions;

/// Gives each new object that needs it an empty preserve region, which LLVM takes for a call that may keep the
/// address, and which our passes see through. Returns whether there was any.
pub(super) fn publish_new_objects<'ir>(function: Function<'ir>, calls: &[Call<'ir>], cx: &PassContext<'ir>) -> bool {
    let is_new = |call: &Call<'ir>| {
        is_reference(call.ty()) && call.kind() == Kind::Call && call.attribute(Place::Return, Attr::NoAlias).is_some()
    };
    let mut objects: List<_> = calls.iter().copied().filter(is_new).collect();
    if objects.is_empty() {
        return false;
    }
    let (limits, mut order) = (StackLimits::of(function), Order::default());
    objects.retain(|object| may_be_written_and_jumped_over(object.inst(), &limits, &mut order));
    let Some(regions) = objects.first().and_then(|_| Regions::new(cx.module())) else { return false };
    for object in objects {
        let at = Builder::after(object.inst()).with_location(object.location());
        regions.end(at, regions.begin(at, &[object.value()]));
    }
    true
}

fn may_be_written_and_jumped_over<'ir>(object: Inst<'ir>, limits: &StackLimits<'ir>, order: &mut Order<'ir>) -> bool {
    if !limits.may_precede_second_return(object, order) {
        return false;
    }
    let uses = EscapeAnalysis::of(object);
    let start = order.position(object);
    let mut is_early = |site: &Site<'ir>| {
        site.inst.block() == object.block()
            && !limits.returns_twice_in(object.block(), start..order.position(site.inst), order)
    };
    let mut may_write_late = false;
    for site in &uses.sites {
        match site.role {
            Role::Preserve if is_early(site) => return false,
            Role::Address | Role::Escapes(EscapeReason::Stored | EscapeReason::Merged | EscapeReason::Other) => {
                may_write_late = true;
            }
            Role::Escapes(EscapeReason::Passed | EscapeReason::Thrown) => may_write_late |= !is_early(site),
            _ => may_write_late |= site.writes() && !is_early(site),
        }
    }
    may_write_late
}
