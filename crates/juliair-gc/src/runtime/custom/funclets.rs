//! Handlers that are funclets, as those of WebAssembly and Windows are.

use juliair_core::ir::{Block, Builder, Function, HandleSet, Inst, Kind, List, Phi};
use juliair_core::{Error, ErrorKind, PassContext};

use crate::contract::references::{holds_derived_pointer, holds_gc_pointer};

pub(super) struct Funclets<'ir> {
    /// Each `catchswitch`, `catchpad` and `cleanuppad`.
    pads: Vec<Inst<'ir>>,
}

impl<'ir> Funclets<'ir> {
    /// # Errors
    /// If a derived pointer reaches one through a phi.
    pub(super) fn find(function: Function<'ir>) -> Result<Self, Error> {
        let firsts = function.blocks().filter_map(|block| block.instructions().find(|inst| inst.kind() != Kind::Phi));
        let pads = firsts.filter(|inst| matches!(inst.kind(), Kind::CatchSwitch | Kind::CatchPad | Kind::CleanupPad));
        let funclets = Self { pads: pads.collect() };
        if let Some(phi) = funclets.phis().find(|phi| holds_derived_pointer(phi.ty())) {
            return Err(Error::new(
                ErrorKind::UnsupportedInput,
                "a pointer into an object reaches a funclet through a phi",
            )
            .at(phi.value())
            .with_remedy("give the handler the object and the offset apart"));
        }
        Ok(funclets)
    }

    fn phis(&self) -> impl Iterator<Item = Phi<'ir>> {
        self.pads.iter().flat_map(|pad| pad.block().phis()).filter(|phi| holds_gc_pointer(phi.ty()))
    }

    /// An edge to a funclet has no room for a root's store or reload, so the references that it brings go through variables.
    pub(super) fn demote_phis(&self, cx: &PassContext<'ir>) {
        let phis: Vec<_> = self.phis().collect();
        let variables: Vec<_> = phis.iter().map(|&phi| fill_variable(phi)).collect();
        for (phi, variable) in std::iter::zip(&phis, variables) {
            // One load where the funclet starts, before any later edge stores anew.
            let first = phi.block().insertion_point();
            let loaded = first.map(|first| Builder::before(first).load(phi.ty(), variable.value(), 0));
            for site in phi.uses() {
                let user = site.user().as_inst().expect("only instructions use a phi");
                let from = user.as_phi().and_then(|user| user.incoming_block(site.index()));
                let before = from.map_or(user, Block::terminator);
                let load = || Builder::before(before).load(phi.ty(), variable.value(), 0);
                if before.kind() != Kind::CatchSwitch {
                    user.set_operand(site.index(), loaded.unwrap_or_else(load).value());
                }
            }
        }
        phis.into_iter().for_each(|phi| cx.erase(phi.inst()));
    }

    /// Gives each call in a funclet its bundle, without which LLVM's back end takes the call to be unreachable.
    pub(super) fn adopt_calls(&self, cx: &PassContext<'ir>) {
        let funclet_of = |pad: Inst<'ir>| Some(pad).filter(|pad| pad.kind() != Kind::CatchSwitch);
        let mut pending: Vec<_> = self.pads.iter().filter_map(|&pad| Some((pad.block(), funclet_of(pad)?))).collect();
        let mut seen: HandleSet<_> = self.pads.iter().map(|pad| pad.block()).collect();
        while let Some((block, pad)) = pending.pop() {
            let calls: List<_> =
                block.instructions().filter(|inst| inst.kind() == Kind::Call).filter_map(|it| it.as_call()).collect();
            for call in calls.into_iter().filter(|call| call.llvm_intrinsic().is_none() && call.intrinsic().is_none()) {
                if let Some(copy) = call.copy_into_funclet(pad) {
                    copy.take_name(call.value());
                    call.replace_uses_with(copy.value());
                    cx.erase(call.inst());
                }
            }
            // A `catchret` goes on in the funclet, if any, that its `catchswitch` is within.
            let end = block.terminator();
            let onward = if end.kind() == Kind::CatchRet {
                end.operand(0).operands().last().and_then(|switch| switch.operand(0).as_inst())
            } else {
                Some(pad)
            };
            if let Some(pad) = onward {
                pending
                    .extend(block.successors().into_iter().filter(|&next| seen.insert(next)).map(|next| (next, pad)));
            }
        }
    }
}

/// A new variable that has the phi's value whenever its block is entered.
fn fill_variable(phi: Phi<'_>) -> Inst<'_> {
    let variable = Builder::at_start(phi.function().entry().expect("the function has a body")).alloca(phi.ty(), None);
    let mut stores: Vec<_> = phi.incoming().collect();
    while let Some((value, from)) = stores.pop() {
        match value.as_phi().filter(|inner| inner.block() == from) {
            _ if from.terminator().kind() != Kind::CatchSwitch => {
                Builder::before(from.terminator()).store(value, variable.value(), 0);
            }
            // Nothing can go in the block of a `catchswitch`.
            Some(inner) => stores.extend(inner.incoming()),
            None => stores.extend(from.predecessors().into_iter().map(|earlier| (value, earlier))),
        }
    }
    variable
}
