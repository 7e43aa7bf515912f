//! Which uses of a GC pointer a safepoint may precede.
//!
//! Take the addresses of all objects as one variable, which each safepoint writes. An *epoch* is one SSA version of that
//! variable. A pointer is good in the epoch of its definition, and *stale* in any other.

use juliair_core::analysis::BlockId;
use juliair_core::ir::{HandleMap, Inst, Kind, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::scan::Scan;
use crate::contract::references::{holds_gc_pointer, is_immediate};
use crate::escape::dominance::Dominance;

/// Named by where it begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Epoch {
    Entry,
    /// An index in [`Scan::safepoints`].
    After(usize),
    /// The start of a block that only safepoints lead to: a handler, or what follows an `invoke`.
    Resumed(BlockId),
    /// The start of a block where several epochs meet.
    Merge(BlockId),
}

/// An operand that is stale.
#[derive(Clone, Copy)]
pub(crate) struct StaleUse<'ir> {
    pub(crate) user: Inst<'ir>,
    pub(crate) index: u32,
    /// The instruction that it must be good before: its user, or for a phi the end of the block that it comes from.
    pub(crate) before: Inst<'ir>,
    pub(crate) block: BlockId,
    pub(crate) epoch: Epoch,
}

impl<'ir> StaleUse<'ir> {
    pub(crate) fn value(&self) -> Value<'ir> {
        self.user.operand(self.index)
    }
}

pub(crate) struct Uses<'ir> {
    /// In the order of each block, and those of phis last.
    pub(crate) stale: Vec<StaleUse<'ir>>,
    /// The epoch of each value that holds GC pointers.
    pub(crate) defined_in: HandleMap<Value<'ir>, Epoch>,
}

pub(crate) struct Epochs {
    pub(crate) at_start: Vec<Epoch>,
    /// Just before each block's terminator.
    pub(crate) at_end: Vec<Epoch>,
}

impl Epochs {
    /// # Errors
    /// If a reload would have to go on an edge that leaves a safepoint.
    pub(crate) fn new<'ir>(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let cfg = &scan.cfg;
        let mut starts = vec![None; cfg.len()];
        starts[0] = Some(Epoch::Entry);
        let mut pending = Vec::new();
        for block in cfg.ids() {
            let is_resumed = is_resumed(scan, block)?;
            if is_resumed {
                starts[block.index()] = Some(Epoch::Resumed(block));
            }
            if is_resumed || last_inner_safepoint(scan, block).is_some() {
                pending.push(block);
            }
        }
        let dominance = Dominance::new(scan.function, cx);
        while let Some(block) = pending.pop() {
            for &join in dominance.frontier(block) {
                if starts[join.index()].is_none() {
                    starts[join.index()] = Some(Epoch::Merge(join));
                    pending.push(join);
                }
            }
        }
        let mut epochs = Self { at_start: Vec::with_capacity(cfg.len()), at_end: Vec::with_capacity(cfg.len()) };
        for block in cfg.ids() {
            let start = starts[block.index()].unwrap_or_else(|| epochs.at_end[cfg.predecessors(block)[0].index()]);
            epochs.at_start.push(start);
            epochs.at_end.push(last_inner_safepoint(scan, block).map_or(start, Epoch::After));
        }
        Ok(epochs)
    }

    /// The epoch that ends at the safepoint with this index.
    pub(crate) fn before(&self, scan: &Scan<'_>, safepoint: usize) -> Epoch {
        let block = scan.safepoints[safepoint].block;
        if scan.safepoints_in(block).start == safepoint {
            self.at_start[block.index()]
        } else {
            Epoch::After(safepoint - 1)
        }
    }

    /// Reads the function as it is now. It may have gained instructions since `scan`, but no safepoints or blocks.
    pub(crate) fn uses<'ir>(&self, scan: &Scan<'ir>) -> Uses<'ir> {
        let parameters = scan.function.parameters().filter(|parameter| holds_gc_pointer(parameter.ty()));
        let mut uses = Uses { stale: Vec::new(), defined_in: parameters.map(|it| (it, Epoch::Entry)).collect() };
        let mut phis = Vec::new();
        for block in scan.cfg.ids() {
            let (mut epoch, mut safepoints) = (self.at_start[block.index()], scan.safepoints_in(block).peekable());
            for user in scan.cfg.block(block).instructions() {
                match user.as_phi() {
                    Some(phi) => phis.push(phi),
                    None => (0..user.operand_count()).for_each(|index| {
                        uses.add(StaleUse { user, index, before: user, block, epoch });
                    }),
                }
                if let Some(index) = safepoints.next_if(|&index| scan.safepoints[index].call.inst() == user) {
                    let next = scan.cfg.successors(block).first().filter(|_| user.is_terminator());
                    epoch = next.map_or(Epoch::After(index), |&next| Epoch::Resumed(next));
                }
                if holds_gc_pointer(user.ty()) && !is_immediate(user.value()) {
                    uses.defined_in.insert(user.value(), epoch);
                }
            }
        }
        for phi in phis.into_iter().filter(|phi| holds_gc_pointer(phi.ty())) {
            for (index, (_, from)) in (0..).zip(phi.incoming()) {
                if let Some(block) = scan.cfg.id(from) {
                    let (user, before, epoch) = (phi.inst(), from.terminator(), self.at_end[block.index()]);
                    uses.add(StaleUse { user, index, before, block, epoch });
                }
            }
        }
        uses
    }
}

impl<'ir> Uses<'ir> {
    fn add(&mut self, candidate: StaleUse<'ir>) {
        if self.defined_in.get(&candidate.value()).is_some_and(|&epoch| epoch != candidate.epoch) {
            self.stale.push(candidate);
        }
    }
}

fn ends_in_safepoint(scan: &Scan<'_>, block: BlockId) -> bool {
    scan.safepoints_in(block).last().is_some_and(|index| scan.safepoints[index].call.is_terminator())
}

/// The last safepoint of `block` that does not end it.
fn last_inner_safepoint(scan: &Scan<'_>, block: BlockId) -> Option<usize> {
    scan.safepoints_in(block).rev().nth(ends_in_safepoint(scan, block).into())
}

fn is_resumed(scan: &Scan<'_>, id: BlockId) -> Result<bool, Error> {
    let (block, predecessors) = (scan.cfg.block(id), scan.cfg.predecessors(id));
    let first = block.instructions().find(|inst| inst.kind() != Kind::Phi).map(|inst| inst.kind());
    let is_funclet = matches!(first, Some(Kind::CatchSwitch | Kind::CatchPad | Kind::CleanupPad));
    let Some(&from) = predecessors.iter().find(|&&from| is_funclet || ends_in_safepoint(scan, from)) else {
        return Ok(false);
    };
    let is_apart = is_funclet || predecessors.iter().all(|&from| ends_in_safepoint(scan, from));
    if is_apart && !block.phis().any(|phi| holds_gc_pointer(phi.ty())) {
        return Ok(true);
    }
    let end = scan.cfg.block(from).terminator();
    let remedy = match end.kind() {
        Kind::CallBr => "mark the `callbr` as `\"gc-leaf-function\"`",
        _ => "run `jl-expand-runtime` and `jl-prepare-reloads` just before this pass",
    };
    Err(Error::new(ErrorKind::UnsupportedInput, "references cannot be reloaded on an edge that leaves a safepoint")
        .at(end.value())
        .with_remedy(remedy))
}
