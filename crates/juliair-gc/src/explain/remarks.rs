//! The remarks in which late lowering says why each allocation is still there, and reading them back.

use std::ffi::CStr;

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Call, Function, Location};
use juliair_core::{PassContext, RemarkKind, RemarkReport, Report};
use rustc_hash::FxHashMap;

use super::allocators::{Allocator, MADE_BY_ADDRESS, MADE_BY_RUNTIME};
use super::constants::allocated_type;
use super::error_paths::{ErrorPaths, calls};
use super::finding::ON_ERROR_PATH;
use super::names::{own_line, own_location, plain_type_name};
use super::reasons::Reasons;

pub(super) const TOPIC: &str = "gc-explain";
const C_TOPIC: &CStr = c"gc-explain";

/// Emits an `Allocation` remark for each allocation that can be reached, and then a `Frame` remark.
pub(crate) fn report<'ir>(function: Function<'ir>, frame_slots: u32, cx: &PassContext<'ir>) {
    if !cx.wants_remarks(C_TOPIC) {
        return;
    }
    let cfg = Cfg::new(function);
    let paths = ErrorPaths::new(&cfg);
    let catches = paths.catches();
    let mut reasons = Reasons::new(&cfg, &paths, cx);
    let calls = cfg.ids().flat_map(|id| calls(&cfg, id).map(move |call| (call, id)));
    let mut allocations: Vec<_> = calls.filter_map(|(call, id)| Some((call, id, Allocator::of(call)?))).collect();
    allocations.sort_by_cached_key(|(call, ..)| own_location(call.inst()).map(Location::line));
    for (call, block, allocator) in allocations {
        cx.remark(RemarkKind::Missed, C_TOPIC, "Allocation", call.inst(), |mut remark| {
            let line = own_line(call.inst());
            if let Some(line) = &line {
                remark = remark.field("Line", line.clone()).text(": ");
            }
            remark = remark.field("Object", allocator.object());
            if let Some(bytes) = allocator.bytes() {
                remark = remark.text(" of ").field("Bytes", bytes.to_string()).text(" bytes");
            }
            if paths.only_throws(block) && !(catches && paths.is_under_handler(call)) {
                remark = remark.text(", ").field("Path", ON_ERROR_PATH);
            }
            let (reason, culprit) = reasons.of(call, &allocator);
            remark = remark.text(": ").field("Reason", reason);
            if culprit.is_some() {
                remark = remark.field("Escapes", "");
            }
            match culprit.and_then(own_line).filter(|its| Some(its) != line.as_ref()) {
                Some(line) => remark.text(" (").field("UseLine", line).text(")"),
                None => remark,
            }
        });
    }
    cx.remark(RemarkKind::Analysis, C_TOPIC, "Frame", cfg.block(BlockId::ENTRY).terminator(), |remark| {
        remark.text("GC frame slots: ").field("Slots", frame_slots.to_string())
    });
}

/// What late lowering said of one function.
#[derive(Default)]
pub(super) struct Remarks<'a> {
    pub(super) frame_slots: u32,
    /// Only those that say more than the lowered call does.
    allocations: Vec<&'a RemarkReport>,
}

/// An allocation in the pipeline's output.
pub(super) struct Lowered<'a, 'ir> {
    pub(super) call: Call<'ir>,
    pub(super) allocator: &'a Allocator,
    pub(super) is_on_error_path: bool,
}

/// What a remark and a lowered allocation can be compared by.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    is_box: bool,
    object: Option<String>,
    source: Option<String>,
    is_on_error_path: bool,
}

impl<'a> Remarks<'a> {
    pub(super) fn by_function(report: &'a Report) -> FxHashMap<&'a str, Self> {
        let mut functions = FxHashMap::<_, Self>::default();
        for remark in report.kept_remarks().iter().filter(|remark| remark.topic() == TOPIC) {
            let remarks = functions.entry(remark.function()).or_default();
            if let Some(slots) = remark.field("Slots") {
                remarks.frame_slots += slots.parse().unwrap_or(0);
            }
            let is_about_uses = |reason: &str| !reason.starts_with(MADE_BY_RUNTIME) && reason != MADE_BY_ADDRESS;
            if remark.field("Reason").is_some_and(is_about_uses) {
                remarks.allocations.push(remark);
            }
        }
        functions
    }

    /// The remark about each allocation. Nothing ties the two together, since a mark would change what LLVM does, so
    /// they are paired by ever looser likeness. Where some have gone, those that did not escape are the ones.
    pub(super) fn about(&self, lowered: &[Lowered<'_, '_>]) -> Vec<Option<&'a RemarkReport>> {
        let mut unpaired = self.allocations.clone();
        unpaired.sort_by_key(|remark| remark.field("Escapes").is_none());
        let mut paired = vec![None; lowered.len()];
        let loosenings: [fn(Key) -> Key; 5] = [
            |key| key,
            |key| Key { is_on_error_path: false, ..key },
            |key| Key { is_on_error_path: false, object: key.object.filter(|_| key.is_box), ..key },
            |key| Key { is_on_error_path: false, source: None, ..key },
            |key| Key { is_on_error_path: false, source: None, object: key.object.filter(|_| key.is_box), ..key },
        ];
        for loosen in loosenings {
            let mut waiting = FxHashMap::<Key, Vec<usize>>::default();
            for (index, allocation) in lowered.iter().enumerate().rev() {
                if let Some(key) = key_of_lowered(allocation).filter(|_| paired[index].is_none()) {
                    waiting.entry(loosen(key)).or_default().push(index);
                }
            }
            let mut rest = Vec::new();
            for remark in unpaired {
                match waiting.get_mut(&loosen(key_of_remark(remark))).and_then(Vec::pop) {
                    Some(index) => paired[index] = Some(remark),
                    None => rest.push(remark),
                }
            }
            unpaired = rest;
        }
        paired
    }
}

fn key_of_remark(remark: &RemarkReport) -> Key {
    Key {
        is_box: remark.field("Object").is_some_and(|object| object.starts_with("boxed ")),
        object: remark.field("Object").map(str::to_owned),
        source: remark.location().map(str::to_owned),
        is_on_error_path: remark.field("Path").is_some(),
    }
}

fn key_of_lowered(&Lowered { call, allocator, is_on_error_path }: &Lowered<'_, '_>) -> Option<Key> {
    let is_box = matches!(allocator, Allocator::Box { .. });
    let object = if is_box {
        allocator.object()
    } else if allocator.is_of_code_generator() {
        let ty = allocated_type(call, allocator).and_then(|symbol| plain_type_name(&symbol));
        Allocator::Inline { ty, bytes: None }.object()
    } else {
        return None;
    };
    Some(Key { is_box, object: Some(object), source: call.source(), is_on_error_path })
}
