//! Where a function's frame is on the task's chain.
//!
//! The collector moves nothing, so every value is still in hand when a frame is pushed anew, and
//! the frame need be there only at the safepoints that demand one. Stack memory that has moved
//! into the frame is different: from its first use to the last safepoint after, the frame stays.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Builder, Inst, Kind};
use juliair_core::{Error, ErrorKind};

use crate::contract::calls::is_required_tail_call;
use crate::contract::references::holds_gc_pointer;
use crate::roots::analysis::paths::{Direction, between, cycle_heads, reached};
use crate::roots::analysis::scan::Scan;
use crate::roots::analysis::sets::Set;

/// Splitting an edge takes time in the size of its switch and of its target's phis, and each push is code.
const MOST_EDGES: usize = 64;

/// An edge between a block with the frame and one without.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: BlockId,
    pub(crate) to: BlockId,
}

pub(crate) struct FrameExtent<'ir> {
    /// For each block, whether the frame is pushed throughout it.
    pub(crate) has_frame: Vec<bool>,
    /// Blocks whose every predecessor differs from them. The frame is pushed or popped as they start.
    pub(crate) borders: Vec<BlockId>,
    /// The other edges on which it is pushed or popped.
    pub(crate) edges: Vec<Edge>,
    /// The frame is also popped before each of these.
    pub(crate) exits: Vec<Inst<'ir>>,
    /// The pads of handlers. Unwinding skips the pops of callees, so the frame is made the newest again.
    pub(crate) relinks: Vec<Inst<'ir>>,
}

impl<'ir> FrameExtent<'ir> {
    /// From the entry to every exit.
    ///
    /// # Errors
    /// If a GC pointer reaches a funclet through a phi, whose edges have no room for code.
    pub(crate) fn whole_function(scan: &Scan<'ir>) -> Result<Self, Error> {
        let funclets = scan.sites.pads.iter().filter(|pad| pad.kind() != Kind::LandingPad);
        if let Some(phi) = funclets.flat_map(|pad| pad.block().phis()).find(|phi| holds_gc_pointer(phi.ty())) {
            return Err(Error::new(ErrorKind::UnsupportedInput, "an object reaches a funclet through a phi")
                .at(phi.value())
                .with_remedy("keep it in an `alloca`, as `jl-expand-runtime` does"));
        }
        Ok(Self::of(scan, vec![true; scan.cfg.len()]))
    }

    /// Only the paths that need the frame. `uses_memory` tells the blocks that use stack memory in it.
    ///
    /// # Errors
    /// As [`FrameExtent::whole_function`], which this is for a function that handles exceptions.
    pub(crate) fn narrowest(
        scan: &Scan<'ir>,
        demanded: &[Set],
        uses_memory: &[bool],
        never_returns: &[bool],
    ) -> Result<Self, Error> {
        let cfg = &scan.cfg;
        let has_fixed_edges = |block| matches!(cfg.block(block).terminator().kind(), Kind::IndirectBr | Kind::CallBr);
        if scan.catches() || cfg.ids().any(has_fixed_edges) {
            return Self::whole_function(scan);
        }
        let mut is_needed = holding_memory(scan, uses_memory);
        for (safepoint, _) in std::iter::zip(&scan.safepoints, demanded).filter(|pair| !pair.1.is_empty()) {
            is_needed[safepoint.block.index()] = true;
        }
        spread_over_cycles(cfg, &mut is_needed);

        // Between two needs the frame stays, unless that would cost a path that has none.
        let mut has_frame = between(cfg, |block| is_needed[block] && !never_returns[block]);
        let is_exit: Vec<bool> =
            cfg.ids().map(|id| cfg.successors(id).is_empty() && !never_returns[id.index()]).collect();
        let from_entry = reached(cfg, Direction::Forward, |block| block == 0, |block| !is_needed[block]);
        let is_fast = reached(cfg, Direction::Backward, |block| is_exit[block], |block| from_entry[block]);
        std::iter::zip(&mut has_frame, is_fast).for_each(|(has_frame, is_fast)| *has_frame &= !is_fast);
        // Where every path will push, one early push serves them all, and the throws on the way.
        for block in cfg.ids().rev().filter(|block| !never_returns[block.index()] && !is_exit[block.index()]) {
            let mut onward = cfg.successors(block).iter().filter(|next| !never_returns[next.index()]);
            has_frame[block.index()] |= onward.all(|next| has_frame[next.index()]);
        }
        // A path that throws need not pop, and pushes only if it must.
        for block in cfg.ids().filter(|block| never_returns[block.index()]) {
            let inherits = block.index() > 0 && cfg.predecessors(block).iter().all(|from| has_frame[from.index()]);
            has_frame[block.index()] = is_needed[block.index()] || inherits;
        }
        // Popping just before a return costs the same in the block of the return, and needs no edge.
        for block in cfg.ids().skip(1).filter(|block| is_exit[block.index()]) {
            has_frame[block.index()] |= cfg.predecessors(block).iter().all(|from| has_frame[from.index()]);
        }
        let extent = Self::of(scan, has_frame);
        if extent.edges.len() > MOST_EDGES { Self::whole_function(scan) } else { Ok(extent) }
    }

    /// Whether some path returns without the frame.
    pub(crate) fn is_avoidable(&self, scan: &Scan<'ir>) -> bool {
        !self.has_frame[0] && {
            let unframed = reached(&scan.cfg, Direction::Forward, |block| block == 0, |block| !self.has_frame[block]);
            scan.sites.exits.iter().any(|exit| scan.cfg.id(exit.block()).is_some_and(|block| unframed[block.index()]))
        }
    }

    fn of(scan: &Scan<'ir>, has_frame: Vec<bool>) -> Self {
        let cfg = &scan.cfg;
        let (mut borders, mut edges) = (Vec::new(), Vec::new());
        for to in cfg.ids().skip(1) {
            let differs = |from: &&BlockId| has_frame[from.index()] != has_frame[to.index()];
            if cfg.predecessors(to).iter().all(|from| differs(&from)) {
                borders.push(to);
            } else {
                edges.extend(cfg.predecessors(to).iter().filter(differs).map(|&from| Edge { from, to }));
            }
        }
        edges.sort_unstable_by_key(|edge| (edge.to, edge.from));
        edges.dedup_by_key(|edge| (edge.to, edge.from));
        let is_framed = |exit: &&Inst<'ir>| cfg.id(exit.block()).is_some_and(|block| has_frame[block.index()]);
        let exits = scan.sites.exits.iter().filter(is_framed).map(|&exit| last_chance(exit)).collect();
        let relinks = scan.sites.pads.iter().copied().filter(|pad| pad.kind() != Kind::CatchSwitch).collect();
        Self { has_frame, borders, edges, exits, relinks }
    }
}

impl Edge {
    /// Where code goes that runs on this edge alone. This may add a block.
    pub(crate) fn open<'ir>(self, cfg: &Cfg<'ir>) -> Builder<'ir> {
        let (from, to) = (cfg.block(self.from), cfg.block(self.to));
        let is_only_way = cfg.successors(self.from).iter().all(|&successor| successor == self.to);
        Builder::before(if is_only_way { from } else { from.split_edges_to(to) }.terminator())
    }
}

/// The blocks from the first uses of stack memory in the frame to the last safepoints after them.
fn holding_memory(scan: &Scan<'_>, uses_memory: &[bool]) -> Vec<bool> {
    let after = reached(&scan.cfg, Direction::Forward, |block| uses_memory[block], |_| true);
    let mut is_end = uses_memory.to_vec();
    scan.safepoints.iter().for_each(|safepoint| is_end[safepoint.block.index()] = true);
    reached(&scan.cfg, Direction::Backward, |block| is_end[block], |block| after[block])
}

/// A loop that needs the frame anywhere gets it once, before it starts.
fn spread_over_cycles(cfg: &Cfg<'_>, is_needed: &mut [bool]) {
    let heads = cycle_heads(cfg);
    let on_cycles = || heads.iter().enumerate().filter_map(|(block, head)| Some((block, head.as_ref()?.index())));
    on_cycles().for_each(|(block, head)| is_needed[head] |= is_needed[block]);
    on_cycles().for_each(|(block, head)| is_needed[block] = is_needed[head]);
}

/// The last place before `exit` where code may go: the return must follow a required tail call.
fn last_chance(exit: Inst<'_>) -> Inst<'_> {
    let earlier = std::iter::successors(exit.previous(), |inst| inst.previous());
    earlier.take(2).find(|&inst| is_required_tail_call(inst)).unwrap_or(exit)
}
