//! A function's blocks, safepoints, live objects and slots, as a Graphviz graph.

use juliair_core::analysis::BlockId;
use juliair_core::ir::Function;
use juliair_core::{Error, PassContext, RemarkKind};

use super::layout::FrameLayout;
use super::slots::Slots;
use crate::contract::symbols::callee_name;
use crate::explain::{own_line, source_name};
use crate::roots::analysis::RootPlan;
use crate::roots::analysis::liveness::live_at_safepoints;
use crate::roots::analysis::objects::ObjectId;
use crate::roots::analysis::preserve::OpenRegions;
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::{Set, Sets};
use crate::roots::policy::Policy;

/// No picture shows more at one safepoint, and listing all of them everywhere is quadratic.
const MOST_LISTED: usize = 24;

/// Emits the graph as the remark `Graph` of `gc-roots`, if `wanted` is the function's symbol or Julia name.
pub(crate) fn draw<'ir>(
    function: Function<'ir>,
    wanted: &str,
    policy: Policy,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    let symbol = function.name();
    if symbol != wanted && source_name(&symbol) != wanted {
        return Ok(());
    }
    let plan = RootPlan::new(Scan::new(function)?, policy.preserved, cx)?;
    let RootPlan { scan, demand, stack: stack_roots } = &plan;
    let slots = Slots::new(scan, demand, &[]);
    let layout = FrameLayout::new(function, 0, stack_roots, slots.count)?;
    let mut live_sets = Sets::new(scan.objects.len());
    let live = live_at_safepoints(scan, &mut live_sets, &OpenRegions::new(scan, cx).revived);
    let names = plan.object_names();

    let mut title = vec![format!("{symbol}: {} slots", layout.size)];
    if layout.first_value > 0 {
        title.push(format!("slots 0 to {} hold the references in stack memory", layout.first_value - 1));
    }
    let mut graph =
        format!("digraph {{\n  label={}; labelloc=t\n  node [shape=box fontname=monospace]\n", label(&title));
    for block in scan.cfg.ids() {
        let mut lines = vec![block_name(scan, block)];
        for index in scan.safepoints_in(block) {
            let call = scan.safepoints[index].call;
            let callee = callee_name(call).map_or("an indirect call".to_owned(), |symbol| source_name(&symbol));
            let line = own_line(call.inst()).map(|line| format!(" at {line}")).unwrap_or_default();
            lines.push(format!("safepoint: {callee}{line}"));
            lines.extend(list("live", &live_sets, live[index], |id| names[id as usize].clone()));
            let in_slot = |id| format!("[{}] {}", layout.first_value + slots.of_demanded(id), names[id as usize]);
            lines.extend(list("slots", &demand.sets, demand.at_safepoint[index], in_slot));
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

fn list(heading: &str, sets: &Sets, set: Set, describe: impl Fn(u32) -> String) -> Option<String> {
    let (mut items, mut count) = (Vec::new(), 0);
    sets.each_not_in(set, Set::EMPTY, |id| {
        if ObjectId(id).is_defined() {
            count += 1;
            if count <= MOST_LISTED {
                items.push(describe(id));
            }
        }
    });
    if count > MOST_LISTED {
        items.push(format!("and {} more", count - MOST_LISTED));
    }
    (count > 0).then(|| format!("  {heading}: {}", items.join(", ")))
}

/// Lines as one string of the DOT language, flush left, whatever characters they hold.
fn label(lines: &[String]) -> String {
    let escaped = |line: &String| {
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ") + "\\l"
    };
    format!("\"{}\"", lines.iter().map(escaped).collect::<String>())
}
