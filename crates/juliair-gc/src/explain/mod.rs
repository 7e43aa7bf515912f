//! Telling a Julia user which allocations are left in a function, and why.
//!
//! Late lowering asks for this, since it sees each function after the last optimisation and while
//! allocations are still recognisable. Nothing here changes the IR.

mod allocators;
mod names;
mod reasons;

use std::ffi::CStr;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Function, Location};
use juliair_core::{PassContext, RemarkKind};

use self::allocators::Allocator;
use self::names::own_location;
pub(crate) use self::names::{callee_name, own_line, source_name};
use self::reasons::Reasons;

const TOPIC: &CStr = c"gc-explain";

/// Emits an `Allocation` remark for each allocation that can be reached, and then a `Frame` remark.
pub(crate) fn report<'ir>(function: Function<'ir>, frame_slots: u32, cx: &PassContext<'ir>) {
    if !cx.wants_remarks(TOPIC) {
        return;
    }
    let cfg = Cfg::new(function);
    let mut reasons = Reasons::new(&cfg, cx);
    let calls =
        cfg.ids().flat_map(|id| cfg.block(id).instructions().filter_map(move |inst| Some((inst.as_call()?, id))));
    let mut allocations: Vec<_> = calls.filter_map(|(call, id)| Some((call, id, Allocator::of(call)?))).collect();
    allocations.sort_by_cached_key(|(call, ..)| own_location(call.inst()).map(Location::line));
    for (call, block, allocator) in allocations {
        cx.remark(RemarkKind::Missed, TOPIC, "Allocation", call.inst(), |mut remark| {
            let line = own_line(call.inst());
            if let Some(line) = &line {
                remark = remark.field("Line", line.clone()).text(": ");
            }
            remark = remark.field("Object", allocator.object());
            if let Some(bytes) = allocator.bytes() {
                remark = remark.text(" of ").field("Bytes", bytes.to_string()).text(" bytes");
            }
            if !reasons.can_return(block) {
                remark = remark.text(", ").field("Path", "only on the way to an error");
            }
            let (reason, culprit) = reasons.of(call, &allocator);
            remark = remark.text(": ").field("Reason", reason);
            match culprit.and_then(own_line).filter(|its| Some(its) != line.as_ref()) {
                Some(line) => remark.text(" (").field("UseLine", line).text(")"),
                None => remark,
            }
        });
    }
    cx.remark(RemarkKind::Analysis, TOPIC, "Frame", cfg.block(BlockId::ENTRY).terminator(), |remark| {
        remark.text("GC frame slots: ").field("Slots", frame_slots.to_string())
    });
}
