//! The objects that are worth another try, because one that held them has gone.

use juliair_core::ir::{HandleSet, Inst, List, Value};

use crate::escape::allocation::Allocation;

#[derive(Default)]
pub(super) struct Worklist<'ir> {
    /// The objects that have escaped by being stored, and wait for a store to go.
    waiting: HandleSet<Value<'ir>>,
    next_round: List<Allocation<'ir>>,
    /// The allocations and merges whose web sinking has tried as a whole, and that have not been released since.
    pub(super) tried_webs: HandleSet<Inst<'ir>>,
}

impl<'ir> Worklist<'ir> {
    pub(super) fn add(&mut self, allocation: Allocation<'ir>) {
        self.next_round.push(allocation);
    }

    pub(super) fn wait_for_release(&mut self, allocation: Allocation<'ir>) {
        self.waiting.insert(allocation.call.value());
    }

    /// Notes that a store of `value` is going away.
    pub(super) fn release(&mut self, value: Value<'ir>) {
        if self.waiting.is_empty() || !value.ty().is_pointer() {
            return;
        }
        if let Some(call) = value.strip_pointer_casts().as_call()
            && self.waiting.remove(&call.value())
        {
            self.next_round.extend(Allocation::new(call));
            self.tried_webs.remove(&call.inst());
        }
    }

    pub(super) fn take_round(&mut self) -> List<Allocation<'ir>> {
        std::mem::take(&mut self.next_round)
    }
}
