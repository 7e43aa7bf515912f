//! Julia's remarks about escape analysis, with its names and wording.

use std::ffi::CStr;
use std::fmt::Write;

use indexmap::IndexSet;
use juliair_core::ir::{Inst, Kind, TypeKind, Value};
use juliair_core::{PassContext, RemarkKind};

use super::allocation::{Allocation, Contents};
use super::analysis::{EscapeAnalysis, EscapeReason, Role, preserve_ends};
use super::fields::Layout;
use crate::contract::references::holds_gc_pointer;

pub(super) const ESCAPE_ANALYSIS: &CStr = c"escape-analysis";

/// An instruction as a line of a listing.
pub(super) fn line(inst: Inst<'_>) -> String {
    format!("  {}", inst.value())
}

/// Reports the first use by which an object escapes, and then all that the analysis found.
pub(super) fn report_analysis<'ir>(
    pass: &'static CStr,
    allocation: Allocation<'ir>,
    uses: &EscapeAnalysis<'ir>,
    exact_fields: bool,
    cx: &PassContext<'ir>,
) {
    if let Some((inst, reason)) = uses.escapes().find(|&(_, reason)| !leaves_function(reason)) {
        let (name, text, key) = match (reason, inst.kind()) {
            (EscapeReason::Stored, Kind::Store) => ("StoreObjAddr", "Object address is stored somewhere", "Store"),
            (EscapeReason::Stored, _) => ("StoreObjAddr", "Object address is cmpxchg/rmw-ed somewhere", "Store"),
            (EscapeReason::Passed, _) => ("UnknownCall", "Unknown call", "Call"),
            _ => ("UnknownInst", "Unknown instruction", "Inst"),
        };
        cx.remark(RemarkKind::Missed, ESCAPE_ANALYSIS, name, inst, |remark| {
            remark.text(format!("{text}, marking escape (")).field(key, line(inst)).text(")")
        });
    }
    let call = allocation.call.inst();
    cx.remark(RemarkKind::Analysis, pass, "EscapeAnalysis", call, |remark| {
        let summary = summarise(allocation, uses, &Layout::of(uses.sites.iter(), cx.module(), exact_fields), cx);
        remark.text("escape analysis for ").field("GC Allocation", line(call)).text("\n").field("UseInfo", summary)
    });
}

/// Julia reports these two apart from other escapes.
pub(super) fn leaves_function(reason: EscapeReason) -> bool {
    matches!(reason, EscapeReason::Thrown | EscapeReason::Returned)
}

fn summarise<'ir>(
    allocation: Allocation<'ir>,
    uses: &EscapeAnalysis<'ir>,
    layout: &Layout<'ir>,
    cx: &PassContext<'ir>,
) -> String {
    let mut users: IndexSet<Value<'ir>> = IndexSet::new();
    for site in &uses.sites {
        if site.role == Role::Preserve {
            users.extend(preserve_ends(site.inst.value()).map(|end| end.value()));
        }
        users.insert(site.inst.value());
    }
    let printed = Value::print_all(&users.iter().copied().collect::<Vec<_>>());
    let text_of = |inst: Inst<'ir>| users.get_index_of(&inst.value()).map_or("", |index| &printed[index]);
    let escapes_by = |wanted: EscapeReason| uses.escapes().any(|(_, reason)| reason == wanted);
    let flags = [
        ("escaped", uses.escapes().any(|(_, reason)| !leaves_function(reason))),
        ("addrescaped", uses.exposes_address()),
        ("returned", escapes_by(EscapeReason::Returned)),
        ("haserror", escapes_by(EscapeReason::Thrown)),
        ("hasload", uses.is_read()),
        ("haspreserve", uses.is_preserved()),
        ("hasunknownmem", layout.has_unknown_access),
        ("hastypeof", uses.with_role(Role::Typeof).next().is_some()),
        (
            "refload",
            uses.sites.iter().any(|site| site.observes() && site.accessed_type().is_some_and(holds_gc_pointer)),
        ),
        ("refstore", uses.holds_references()),
    ];
    let mut lines = vec!["AllocUseInfo:".to_owned()];
    lines.extend(flags.map(|(name, holds)| format!("{name}: {}", u8::from(holds))));
    lines.push(match allocation.contents() {
        Contents::Uninitialised => "allockind: uninitialized".to_owned(),
        Contents::Zeroed => "allockind: zeroed".to_owned(),
        _ => "allockind:".to_owned(),
    });
    lines.push(format!("Uses: {}", printed.len()));
    lines.extend(printed.iter().map(|text| format!("  {text}")));
    let preserves: IndexSet<Inst<'ir>> = uses.with_role(Role::Preserve).map(|site| site.inst).collect();
    if !preserves.is_empty() {
        lines.push(format!("Preserves: {}", preserves.len()));
        lines.extend(preserves.iter().map(|&begin| format!("  {}", text_of(begin))));
    }
    lines.push(format!("MemOps: {}", layout.fields().count()));
    let mut accesses: Vec<_> = uses
        .sites
        .iter()
        .filter_map(|site| Some((u32::try_from(site.offset?).ok()?, site.accessed_type()?, site.inst)))
        .collect();
    accesses.sort_by_key(|&(offset, ..)| layout.field_at(offset).map(|field| field.start));
    for field in layout.fields() {
        let start_of = |offset: u32| layout.field_at(offset).map(|field| field.start);
        let from = accesses.partition_point(|&(offset, ..)| start_of(offset) < Some(field.start));
        let own = &accesses[from..accesses.partition_point(|&(offset, ..)| start_of(offset) <= Some(field.start))];
        let is_aggregate = |kind| matches!(kind, TypeKind::Struct | TypeKind::Array | TypeKind::Vector);
        let mut text = format!(
            "  offset: {}\n  size: {}\n  hasobjref: {}\n  hasload: {}\n  hasaggr: {}\n  accesses: {}",
            field.start,
            field.size(),
            u8::from(field.has_reference),
            u8::from(field.is_read),
            u8::from(own.iter().any(|(_, ty, _)| is_aggregate(ty.kind()))),
            own.len()
        );
        for &(offset, ty, inst) in own {
            let shape = if is_aggregate(ty.kind()) { "aggr" } else { "scalar" };
            let contents = if holds_gc_pointer(ty) { "objref" } else { "bits" };
            let size = cx.module().store_size(ty).unwrap_or_default();
            // Writing to a string cannot fail.
            let _ = write!(text, "\n      {}\n    {shape}\n    {contents}\n    {offset}\n    {size}", text_of(inst));
        }
        lines.push(text);
    }
    lines.join("\n") + "\n"
}
