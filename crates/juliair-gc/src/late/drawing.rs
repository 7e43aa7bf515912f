//! A function's blocks, safepoints, live objects and slots, as a Graphviz graph.

use juliair_core::analysis::BlockId;
use juliair_core::ir::{Function, Value};
use juliair_core::{Error, PassContext, RemarkKind};

use super::demand::Demand;
use super::holders::refine;
use super::layout::Layout;
use super::liveness::live_at_safepoints;
use super::objects::ObjectId;
use super::preserve::OpenRegions;
use super::scan::Scan;
use super::sets::{Set, Sets};
use super::slots::Slots;
use super::stack::StackRoots;
use crate::explain::{callee_name, own_line, source_name};

/// No picture shows more at one safepoint, and listing all of them everywhere is quadratic.
const MOST_LISTED: usize = 24;

/// Emits the graph as the remark `Graph` of `gc-roots`, if `wanted` is the function's symbol or Julia name.
pub(super) fn draw<'ir>(
    function: Function<'ir>,
    wanted: &str,
    is_tuned: bool,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    let symbol = function.name();
    if symbol != wanted && source_name(&symbol) != wanted {
        return Ok(());
    }
    let mut scan = Scan::new(function)?;
    refine(&mut scan, cx);
    let stack_roots = StackRoots::new(&mut scan, cx)?;
    let demand = Demand::new(&scan, cx, is_tuned);
    let slots = Slots::new(&scan, &demand);
    let layout = Layout::new(function, &stack_roots, slots.count)?;
    let mut live_sets = Sets::new(scan.objects.len());
    let live = live_at_safepoints(&scan, &mut live_sets, &OpenRegions::new(&scan, cx).revived);
    let names = object_names(&scan);

    let mut title = vec![format!("{symbol}: {} slots", layout.size)];
    if layout.first_value > 0 {
        title.push(format!("slots 0 to {} hold the references in stack memory", layout.first_value - 1));
    }
    let mut graph =
        format!("digraph {{\n  label={}; labelloc=t\n  node [shape=box fontname=monospace]\n", label(&title));
    for block in scan.cfg.ids() {
        let mut lines = vec![block_name(&scan, block)];
        for index in scan.safepoints_in(block) {
            let call = scan.safepoints[index].call;
            let callee = callee_name(call).map_or("an indirect call".to_owned(), |symbol| source_name(&symbol));
            let line = own_line(call.inst()).map(|line| format!(" at {line}")).unwrap_or_default();
            lines.push(format!("safepoint: {callee}{line}"));
            lines.extend(list("live", &live_sets, live[index], |id| names[id as usize].clone()));
            let seated = |id| format!("[{}] {}", layout.first_value + slots.of_demanded(id), names[id as usize]);
            lines.extend(list("slots", &demand.sets, demand.at_safepoint[index], seated));
        }
        let has_roots = scan.safepoints_in(block).any(|index| !demand.at_safepoint[index].is_empty());
        let style = if has_roots { " style=filled fillcolor=lightyellow" } else { "" };
        graph += &format!("  b{} [label={}{style}]\n", block.index(), label(&lines));
        for successor in scan.cfg.successors(block) {
            graph += &format!("  b{} -> b{}\n", block.index(), successor.index());
        }
    }
    let at = scan.cfg.block(BlockId::ENTRY).terminator();
    cx.remark(RemarkKind::Analysis, c"gc-roots", "Graph", at, |remark| remark.field("Dot", graph + "}\n"));
    Ok(())
}

fn block_name(scan: &Scan<'_>, id: BlockId) -> String {
    let block = scan.cfg.block(id);
    if block.has_name() { format!("{}:", block.name()) } else { format!("(block {})", id.index()) }
}

/// Each object's instruction as the IR prints it, with its lane if that yields several.
fn object_names(scan: &Scan<'_>) -> Vec<String> {
    let objects: Vec<_> = scan.objects.defined().map(|id| &scan.objects[id]).collect();
    let printed = Value::print_all(&objects.iter().map(|object| object.value).collect::<Vec<_>>());
    let mut names = vec![String::new(); ObjectId::CALLERS.index() + 1];
    names.extend(std::iter::zip(objects, printed).map(|(object, text)| {
        let name = match object.value.has_name() {
            true => format!("%{}", object.value.name()),
            false => text.split(' ').next().unwrap_or_default().to_owned(),
        };
        if object.value.ty().is_pointer() { name } else { format!("{name}.{}", object.lane) }
    }));
    names
}

fn list(heading: &str, sets: &Sets, set: Set, describe: impl Fn(u32) -> String) -> Option<String> {
    let (mut items, mut count) = (Vec::new(), 0);
    sets.each_not_in(set, Set::EMPTY, |id| {
        if ObjectId(id).is_defined() {
            count += 1;
            items.extend((count <= MOST_LISTED).then(|| describe(id)));
        }
    });
    items.extend((count > MOST_LISTED).then(|| format!("and {} more", count - MOST_LISTED)));
    (count > 0).then(|| format!("  {heading}: {}", items.join(", ")))
}

/// Lines as one string of the DOT language, flush left, whatever characters they hold.
fn label(lines: &[String]) -> String {
    let escaped = |line: &String| {
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ") + "\\l"
    };
    format!("\"{}\"", lines.iter().map(escaped).collect::<String>())
}
