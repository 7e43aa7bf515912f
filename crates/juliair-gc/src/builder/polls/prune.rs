//! The pass that removes the placed polls that no endless path needs.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Function, Place, TailKind};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use super::PLACED;
use super::counted::short_loops;
use super::cycles::Cycles;
use crate::contract::calls::is_safepoint;
use crate::runtime::custom::hooks::required_collector;

pub(in crate::builder) struct PrunePolls;

impl Pass for PrunePolls {
    const INFO: PassInfo =
        PassInfo::new("jl-prune-polls", "Remove the placed polls that allocations or short loops make needless");

    fn from_options(options: &Options) -> Result<Self, Error> {
        required_collector(options.runtime(), "the pass").map(|_| Self)
    }
}

impl FunctionPass for PrunePolls {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if !function.calls_made().any(|(call, _)| is_placed(call)) {
            return Ok(Changed::Nothing);
        }
        let cfg = Cfg::new(function);
        let (mut polls, mut calls_on, mut placed) = (vec![false; cfg.len()], vec![false; cfg.len()], Vec::new());
        for block in cfg.ids() {
            for call in cfg.block(block).instructions().filter_map(|inst| inst.as_call()) {
                match call.intrinsic() {
                    _ if is_placed(call) => placed.push((block, call)),
                    Some(Intrinsic::Safepoint | Intrinsic::GcAllocObj) => polls[block.index()] = true,
                    // The optimisers may have put a branch between a tail call and its return.
                    _ if matches!(call.tail_kind(), TailKind::Tail | TailKind::MustTail) => {
                        calls_on[block.index()] |= is_safepoint(call.inst());
                    }
                    _ => {}
                }
            }
        }

        let headers = short_loops(&cfg);
        let is_bounded = |from: BlockId, to| headers[from.index()] == Some(to);

        // A poll inside a short loop runs more often, so it stays only for a cycle that those outside leave.
        let mut needless = Vec::new();
        for is_inside in [false, true] {
            let cycles = Cycles::new(&cfg, &polls, &calls_on, is_bounded);
            for &(block, poll) in placed.iter().filter(|(block, _)| headers[block.index()].is_some() == is_inside) {
                if !cycles.contains(block) || std::mem::replace(&mut polls[block.index()], true) {
                    needless.push(poll);
                }
            }
        }
        needless.iter().for_each(|poll| cx.erase(poll.inst()));
        cx.count("polls removed", needless.len());
        Ok(Changed::instructions_if(!needless.is_empty()))
    }
}

pub(super) fn is_placed(call: Call<'_>) -> bool {
    call.intrinsic() == Some(Intrinsic::Safepoint)
        && call.attributes().get_string(Place::Function, PLACED).is_some()
        && !call.is_terminator()
}
