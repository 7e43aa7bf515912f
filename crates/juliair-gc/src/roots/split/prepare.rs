//! Making room for reloads on the edges that leave an `invoke`.

use juliair_core::ir::{Block, Builder, Function, Inst, Kind};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use crate::contract::calls::is_safepoint;
use crate::contract::references::{holds_gc_pointer, is_reference};
use crate::roots::reloading::require_reloading;

pub(crate) struct PrepareReloads;

impl Pass for PrepareReloads {
    const INFO: PassInfo =
        PassInfo::new("jl-prepare-reloads", "Give each edge that leaves an invoke room for reloads").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_reloading(options).map(|()| Self)
    }
}

impl FunctionPass for PrepareReloads {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let mut changed = Changed::instructions_if(define_merged_references(function));
        for block in function.blocks().collect::<Vec<_>>() {
            let end = block.terminator();
            if end.kind() == Kind::Invoke && is_shared(block.successors()[0]) {
                block.split_edges_to(block.successors()[0]);
                changed = Changed::ControlFlow;
            }
            let Some(pad) = block.instructions().find(|inst| inst.kind() != Kind::Phi) else { continue };
            let merges_references = || block.phis().any(|phi| holds_gc_pointer(phi.ty()));
            let has_leaf = || block.predecessors().iter().any(|from| !is_safepoint(from.terminator()));
            if pad.kind() == Kind::LandingPad && (merges_references() || is_shared(block) && has_leaf()) {
                copy_to_each_edge(pad, cx);
                changed = Changed::ControlFlow;
            }
        }
        Ok(changed)
    }
}

/// Whether code at its start would not run just after one predecessor, and before all else.
fn is_shared(block: Block<'_>) -> bool {
    block.phis().next().is_some() || !block.has_one_use()
}

/// Makes null of the `undef` that a phi or select may yield, so that the result can be given a slot as it is.
fn define_merged_references(function: Function<'_>) -> bool {
    let is_merge = |inst: &Inst<'_>| matches!(inst.kind(), Kind::Phi | Kind::Select) && is_reference(inst.ty());
    let mut has_changed = false;
    for merge in function.instructions().filter(is_merge) {
        for index in u32::from(merge.kind() == Kind::Select)..merge.operand_count() {
            if matches!(merge.operand(index).kind(), Kind::Undef | Kind::Poison) {
                merge.set_operand(index, merge.ty().null());
                has_changed = true;
            }
        }
    }
    has_changed
}

fn copy_to_each_edge<'ir>(pad: Inst<'ir>, cx: &PassContext<'ir>) {
    let handler = pad.block();
    let edges: Vec<_> = handler.predecessors().into_iter().map(|from| from.split_edges_to(handler)).collect();
    let exception = Builder::before(pad).phi(pad.ty());
    for edge in edges {
        exception.add_incoming(Builder::before(edge.terminator()).copy(pad).value(), edge);
    }
    exception.take_name(pad.value());
    pad.replace_uses_with(exception.value());
    cx.erase(pad);
}
