//! Calls that limit what may live on the stack or in registers.
//!
//! After `setjmp` returns again, only memory that is accessed as volatile is sure to hold what was
//! written since the first return. A call marked `tail` promises not to access its caller's stack.

use std::ops::Range;

use juliair_core::analysis::{Cfg, Dominators};
use juliair_core::ir::{Block, Call, Function, HandleMap, HandleSet, Inst, List, TailKind};

use super::order::{Order, Position};
use crate::contract::calls::{has_tail_convention, returns_twice};

/// The runtime's functions that leave as many handlers as their last argument says.
const HANDLER_EXITS: [&str; 4] =
    ["ijl_pop_handler", "ijl_pop_handler_noexcept", "jl_pop_handler", "jl_pop_handler_noexcept"];

/// A call that returns twice, with the index of the one that was open at it.
type Handler<'ir> = (Inst<'ir>, Option<usize>);

/// The innermost open handler after a call, or from the start of a block.
type Innermost<'ir> = (Option<Inst<'ir>>, Option<usize>);

/// What a function's stack-sensitive calls mean for its objects.
#[derive(Default)]
pub(super) struct StackLimits<'ir> {
    tail_calls: List<Call<'ir>>,
    pub(super) has_required_tail_call: bool,
    handlers: Vec<Handler<'ir>>,
    /// In each block, the innermost open handler from the start, and after each call that changes it.
    open: HandleMap<Block<'ir>, List<Innermost<'ir>>>,
    /// A handler is still open when a loop starts again, so that any write may be jumped over.
    is_open_round_a_loop: bool,
    /// The first and last call of each block that returns twice.
    entries: HandleMap<Block<'ir>, [Inst<'ir>; 2]>,
    /// The blocks after whose end such a call may come.
    before_entries: HandleSet<Block<'ir>>,
}

impl<'ir> StackLimits<'ir> {
    pub(super) fn of(function: Function<'ir>) -> Self {
        let mut limits = Self::default();
        let mut entries = HandleSet::default();
        for call in function.stack_sensitive_calls() {
            match call.tail_kind() {
                TailKind::Tail if has_tail_convention(call) => limits.has_required_tail_call = true,
                TailKind::Tail => limits.tail_calls.push(call),
                TailKind::MustTail => limits.has_required_tail_call = true,
                _ => {}
            }
            if returns_twice(call) {
                entries.insert(call);
                limits.entries.entry(call.block()).or_insert([call.inst(); 2])[1] = call.inst();
            }
        }
        if !entries.is_empty() {
            limits.trace_handlers(function, &entries);
        }
        limits
    }

    fn trace_handlers(&mut self, function: Function<'ir>, entries: &HandleSet<Call<'ir>>) {
        let exits: List<_> = HANDLER_EXITS.iter().filter_map(|name| function.module().function(name)).collect();
        let cfg = Cfg::new(function);
        let mut open_at_end = vec![None; cfg.len()];
        for id in cfg.ids() {
            // Julia's paths agree on the handler. Where others do not, the latest is the safe one.
            let mut open = cfg.predecessors(id).iter().filter_map(|from| open_at_end[from.index()]).max();
            let mut changes = List::from_slice(&[(None, open)]);
            for call in cfg.block(id).instructions().filter_map(|inst| inst.as_call()) {
                if entries.contains(&call) {
                    self.handlers.push((call.inst(), open));
                    open = Some(self.handlers.len() - 1);
                } else if call.callee().is_some_and(|callee| exits.contains(&callee)) {
                    let count = call.arguments().last().and_then(|count| count.as_u64()).unwrap_or(0);
                    open = std::iter::successors(open, |&handler| self.handlers[handler].1).nth(count as usize);
                } else {
                    continue;
                }
                changes.push((Some(call.inst()), open));
            }
            open_at_end[id.index()] = open;
            self.open.insert(cfg.block(id), changes);
        }
        let mut pending: Vec<_> = cfg.ids().filter(|&id| self.entries.contains_key(&cfg.block(id))).collect();
        while let Some(id) = pending.pop() {
            pending.extend(cfg.predecessors(id).iter().filter(|&&from| self.before_entries.insert(cfg.block(from))));
        }
        self.is_open_round_a_loop = cfg.ids().any(|id| {
            let assumed = self.open[&cfg.block(id)][0].1;
            cfg.predecessors(id).iter().any(|from| open_at_end[from.index()] > assumed)
        });
    }

    /// Whether a call that returns twice may lie between two positions of a block.
    pub(super) fn returns_twice_in(&self, block: Block<'ir>, range: Range<Position>, order: &mut Order<'ir>) -> bool {
        self.entries.get(&block).is_some_and(|&[first, last]| {
            first.is_erased()
                || last.is_erased()
                || order.position(first) <= range.end && range.start < order.position(last)
        })
    }

    /// Whether a call that returns twice may come after `inst`.
    pub(super) fn may_precede_second_return(&self, inst: Inst<'ir>, order: &mut Order<'ir>) -> bool {
        self.returns_twice()
            && (self.before_entries.contains(&inst.block())
                || self.returns_twice_in(inst.block(), order.position(inst)..Position::END, order))
    }

    pub(super) fn returns_twice(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Whether a jump may go from after `write` back to a call that follows `allocation`.
    pub(super) fn may_jump_over(
        &self,
        write: Inst<'ir>,
        allocation: Inst<'ir>,
        order: &mut Order<'ir>,
        dominators: Dominators<'ir>,
    ) -> bool {
        let Some(changes) = self.open.get(&write.block()) else { return false };
        let position = order.position(write);
        // A call that was rebuilt has no place any more, and the safe answer is yes.
        let mut is_stale = false;
        let passed = changes.partition_point(|&(call, _)| {
            is_stale |= call.is_some_and(Inst::is_erased);
            call.filter(|call| !call.is_erased()).map_or(Position::START, |call| order.position(call)) <= position
        });
        is_stale
            || self.is_open_round_a_loop
            || changes[passed - 1].1.is_some_and(|handler| {
                let entry = self.handlers[handler].0;
                entry.is_erased() || order.dominates(allocation, entry, dominators)
            })
    }

    /// Removes every `tail` marker, since any callee may be given an address on the stack.
    pub(super) fn forbid_tail_calls(&mut self) {
        self.tail_calls.drain(..).for_each(|call| call.set_tail_kind(TailKind::None));
    }

    /// Follows a call that was rebuilt.
    pub(super) fn replace_call(&mut self, new: Call<'ir>) {
        if new.tail_kind() == TailKind::Tail {
            self.tail_calls.push(new);
        }
    }
}
