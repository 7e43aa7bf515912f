//! The pass that has a small loop poll only once in several turns.
//!
//! It runs twice, round LLVM's `loop-unroll`. First it asks for each such loop to be unrolled. Then it removes the polls of
//! all copies but the last. A loop that ends within those turns, as a search of a short list does, never polls.

use juliair_core::analysis::Loop;
use juliair_core::ir::{Attr, Call, Function, HandleMap, Inst, Kind, Metadata};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo};

use super::prune::is_placed;
use crate::contract::calls::is_safepoint;
use crate::runtime::custom::hooks::required_collector;

/// How many instructions an unrolled loop may have. Beside half as many, a poll costs little.
const LARGEST_LOOP: usize = 192;
const MOST_COPIES: usize = 8;

pub(in crate::builder) struct SpreadPolls;

impl Pass for SpreadPolls {
    const INFO: PassInfo = PassInfo::new("jl-spread-polls", "Have a small loop poll once in several turns");

    fn from_options(options: &Options) -> Result<Self, Error> {
        required_collector(options.runtime(), "the pass").map(|_| Self)
    }
}

impl FunctionPass for SpreadPolls {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if !function.calls_made().any(|(call, _)| is_placed(call)) {
            return Ok(Changed::Nothing);
        }
        let (mut removed, mut marked) = (0, 0);
        for the_loop in cx.loops(function).all().into_iter().filter(|it| it.children().is_empty()) {
            let body: Vec<_> = the_loop.blocks().iter().flat_map(|block| block.instructions()).collect();
            let polls: Vec<_> = body.iter().filter_map(|inst| inst.as_call()).filter(|&call| is_placed(call)).collect();
            let Some(kept) = last_on_every_turn(the_loop, &polls, cx) else { continue };
            for poll in polls.into_iter().filter(|&poll| poll != kept) {
                cx.erase(poll.inst());
                removed += 1;
            }
            marked += usize::from(ask_for_copies(the_loop, &body, cx));
        }
        cx.count("polls removed", removed);
        cx.count("loops to unroll", marked);
        Ok(Changed::instructions_if(removed + marked > 0))
    }
}

/// One that lies on every cycle of the loop, which has none that avoids its header.
fn last_on_every_turn<'ir>(the_loop: Loop<'ir>, polls: &[Call<'ir>], cx: &PassContext<'ir>) -> Option<Call<'ir>> {
    let (latch, blocks, dominators) = (the_loop.latch()?, the_loop.blocks(), cx.dominators(the_loop.function()));
    if polls.is_empty() || has_inner_cycle(the_loop, blocks.len()) {
        return None;
    }
    let on_every_turn = polls.iter().copied().filter(|poll| dominators.block_dominates(poll.block(), latch));
    on_every_turn.reduce(|one, other| if dominators.block_dominates(one.block(), other.block()) { other } else { one })
}

/// A cycle with several ways in is no loop to LLVM. Without one, the blocks can be taken in order.
fn has_inner_cycle(the_loop: Loop<'_>, blocks: usize) -> bool {
    let header = the_loop.header();
    let (mut waiting, mut ready, mut taken) = (HandleMap::default(), vec![header], 0);
    while let Some(block) = ready.pop() {
        taken += 1;
        for next in block.successors().into_iter().filter(|&next| next != header && the_loop.contains(next)) {
            let edges = waiting.entry(next).or_insert_with(|| next.predecessors().len());
            *edges -= 1;
            if *edges == 0 {
                ready.push(next);
            }
        }
    }
    taken < blocks
}

/// Returns whether it has.
fn ask_for_copies<'ir>(the_loop: Loop<'ir>, body: &[Inst<'ir>], cx: &PassContext<'ir>) -> bool {
    let (module, function) = (cx.module(), the_loop.function());
    let is_free =
        |inst: &&Inst<'ir>| inst.is_erased() || matches!(inst.kind(), Kind::Phi | Kind::AddrSpaceCast | Kind::Gep);
    let copies = (LARGEST_LOOP / body.iter().filter(|inst| !is_free(inst)).count()).min(MOST_COPIES);
    let calls_out =
        |inst: &Inst<'ir>| !inst.is_erased() && is_safepoint(*inst) && !inst.as_call().is_some_and(is_placed);
    let mut properties: Vec<_> = the_loop.id().into_iter().flat_map(|id| id.operands().skip(1)).collect();
    let is_on_unrolling = |property: &Option<Metadata<'ir>>| {
        property.and_then(|it| it.operand(0)?.as_string()).is_some_and(|name| name.starts_with("llvm.loop.unroll."))
    };
    if copies < 2
        || body.iter().any(calls_out)
        || properties.iter().any(is_on_unrolling)
        || [Attr::OptSize, Attr::MinSize].into_iter().any(|attr| function.has_attribute(attr))
    {
        return false;
    }
    let name = |name| Some(module.metadata_string(name));
    properties.push(Some(
        module.metadata_node(&[name("llvm.loop.unroll.count"), module.int(32, copies as i64).to_metadata()]),
    ));
    // A loop for the remainder would poll on each turn.
    properties.push(Some(module.metadata_node(&[name("llvm.loop.unroll.runtime.disable")])));
    the_loop.set_id(Some(module.loop_id(&properties)));
    true
}
