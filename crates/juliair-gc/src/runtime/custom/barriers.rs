//! The code of each of a custom runtime's write barriers.
//!
//! No barrier has a safepoint in it, so the numbers that it makes of addresses never outlive one. References are
//! decoded only by [`Expander::untagged`] and [`Expander::is_object`].

use juliair_core::dialect::address_space::TRACKED;
use juliair_core::dialect::{Intrinsic, RuntimeValue, WriteBarrier};
use juliair_core::ir::{Builder, Call, Inst, IntPredicate, Kind, Ordering, Type, Value};

use super::expand::Expander;
use crate::contract::barriers::{StoredReference, is_never_younger, stored_references};

const MARKED: i64 = 1;
const OLD_AND_MARKED: i64 = 3;

impl<'ir> Expander<'_, 'ir> {
    /// Freezes the constant operands of a barrier that computes with addresses. LLVM would fold its tests into
    /// constant expressions, which neither the checker nor every back end can follow.
    pub(super) fn keep_operands_apart(&self, call: Call<'ir>) {
        if self.hooks.collector.barrier().runtime_values().next().is_some() {
            freeze_constants(call);
        }
    }

    pub(super) fn barrier(&self, call: Call<'ir>, intrinsic: Intrinsic) {
        let (barrier, parent) = (self.hooks.collector.barrier(), call.operand(0));
        let is_for_whole_parent = !barrier.needs_slot() && !barrier.tests_ages();
        for stored in stored_references(call, intrinsic) {
            self.barrier_of_slot(call.inst(), parent, stored);
            if is_for_whole_parent && !is_never_younger(stored.child, parent) {
                break;
            }
        }
    }

    /// Emits the barrier of one store before `next`.
    pub(super) fn barrier_of_slot(&self, next: Inst<'ir>, parent: Value<'ir>, stored: StoredReference<'ir>) {
        let (at, child) = (Builder::before(next), stored.child);
        let slot = || stored.slot.expect("a barrier without a slot has been refused");
        match self.hooks.collector.barrier() {
            WriteBarrier::None => {}
            WriteBarrier::Generational(_) => self.remember_if_older(next, parent, child),
            WriteBarrier::Before(_) | WriteBarrier::After(_) => self.report(next, parent, &[slot(), child]),
            WriteBarrier::Snapshot { flag, .. } => {
                let [marking, _] = self.fork(next, self.is_set(at, flag), ["marking", ""]);
                self.log_old_value(marking, slot());
            }
            _ if is_never_younger(child, parent) => {}
            &WriteBarrier::CardTable { ref table, card_bytes, dirty, marks_slot: true, .. } => {
                self.dirty(at, self.table_entry(at, table, self.bits(at, slot()), card_bytes.ilog2()), dirty);
            }
            WriteBarrier::AddressRange { start, end, .. } => {
                let nursery = self.nursery(at, start, end);
                let [next, _] = self.fork(next, self.is_in_nursery(at, child, nursery), ["young_child", ""]);
                let is_young = self.is_in_nursery(Builder::before(next), parent, nursery);
                let [_, next] = self.fork(next, is_young, ["", "old_parent"]);
                // The bits of an immediate may lie in the nursery too, but so rarely that this comes last.
                let is_object = self.is_object(Builder::before(next), child);
                let is_immediate = Builder::before(next).icmp(IntPredicate::Eq, is_object, is_object.ty().null());
                let [_, next] = self.fork(next, is_immediate, ["", "child_object"]);
                self.report(next, parent, &[slot(), child]);
            }
            _ => self.barrier_of_parent(next, parent),
        }
    }

    /// Emits a barrier that serves every slot of `parent`, whatever the children are.
    pub(super) fn barrier_of_parent(&self, next: Inst<'ir>, parent: Value<'ir>) {
        let at = Builder::before(next);
        let is_unlogged = match *self.hooks.collector.barrier() {
            WriteBarrier::CardTable { ref table, card_bytes, dirty, marks_slot: false, .. } => {
                let card = self.table_entry(at, table, self.cell_of(at, parent, 0), card_bytes.ilog2());
                return self.dirty(at, card, dirty);
            }
            WriteBarrier::LogBit { ref table, bytes_per_bit, offset, .. } => {
                let (byte, address) = (at.module().int_type(8), self.cell_of(at, parent, offset));
                let bits = at.load(byte, self.table_entry(at, table, address, bytes_per_bit.ilog2() + 3), 1);
                // Other threads clear the other bits.
                bits.set_ordering(Ordering::Unordered);
                let index = at.resize_unsigned(shifted_right(at, address, bytes_per_bit.ilog2()), byte);
                let bit = at.binary(Kind::LShr, bits.value(), at.binary(Kind::And, index, byte.constant(7)));
                has_bits(at, bit, 1, 1)
            }
            WriteBarrier::Generational(_) => has_bits(at, self.load_tag(at, parent), OLD_AND_MARKED, OLD_AND_MARKED),
            _ => unreachable!("the other barriers need a slot"),
        };
        self.report(self.fork(next, is_unlogged, ["unlogged_parent", ""])[0], parent, &[]);
    }

    /// The address that lies `offset` bytes into an object's cell. That of its fields will not do: where it has none,
    /// it is the address of whatever follows.
    fn cell_of(&self, at: Builder<'ir>, object: Value<'ir>, offset: u32) -> Value<'ir> {
        let header = i64::from(self.hooks.collector.header_words()) * self.word_bytes().cast_signed();
        let address = self.bits(at, self.untagged(at, object));
        at.binary(Kind::Add, address, address.ty().constant(i64::from(offset) - header))
    }

    fn remember_if_older(&self, next: Inst<'ir>, parent: Value<'ir>, child: Value<'ir>) {
        if child.is_null() || child == parent {
            return;
        }
        let at = Builder::before(next);
        let is_old = has_bits(at, self.load_tag(at, parent), OLD_AND_MARKED, OLD_AND_MARKED);
        let [next, _] = self.fork(next, is_old, ["old_parent", ""]);

        // Null and immediates have no tag.
        let [next, _] = self.fork(next, self.is_object(Builder::before(next), child), ["child_object", ""]);

        let at = Builder::before(next);
        let [next, _] = self.fork(next, has_bits(at, self.load_tag(at, child), MARKED, 0), ["young_child", ""]);
        self.report(next, parent, &[]);
    }

    /// Gives the snapshot barrier's function what `slot` holds, if that is an object.
    pub(super) fn log_old_value(&self, next: Inst<'ir>, slot: Value<'ir>) {
        let at = Builder::before(next);
        let old = at.load(at.module().pointer_type(TRACKED), slot, self.word_bytes());
        // Another thread may be exchanging it.
        old.set_ordering(Ordering::Unordered);
        let old = old.named("old");
        self.call_barrier(self.fork(next, self.is_object(at, old), ["old_object", ""])[0], &[old]);
    }

    /// The nursery's start and size.
    pub(super) fn nursery(&self, at: Builder<'ir>, start: &RuntimeValue, end: &RuntimeValue) -> [Value<'ir>; 2] {
        let [start, end] = [start, end].map(|bound| self.read(at, bound, at.module().size_type()));
        [start, at.binary(Kind::Sub, end, start)]
    }

    pub(super) fn is_in_nursery(&self, at: Builder<'ir>, object: Value<'ir>, nursery: [Value<'ir>; 2]) -> Value<'ir> {
        let [start, size] = nursery;
        at.icmp(IntPredicate::Ult, at.binary(Kind::Sub, self.cell_of(at, object, 0), start), size)
    }

    /// The bits of an immediate may lie in the nursery too.
    pub(super) fn is_young_object(&self, at: Builder<'ir>, child: Value<'ir>, nursery: [Value<'ir>; 2]) -> Value<'ir> {
        at.binary(Kind::And, self.is_in_nursery(at, child, nursery), self.is_object(at, child))
    }

    pub(super) fn is_set(&self, at: Builder<'ir>, flag: &RuntimeValue) -> Value<'ir> {
        if let &RuntimeValue::Constant(number) = flag {
            return at.module().int(1, (number != 0).into());
        }
        let byte = at.module().int_type(8);
        at.icmp(IntPredicate::Ne, self.read(at, flag, byte), byte.null())
    }

    /// A pointer to the byte of `table` that stands for `address`. It is no offset from the table's base, which may lie
    /// outside any allocation.
    pub(super) fn table_entry(
        &self,
        at: Builder<'ir>,
        table: &RuntimeValue,
        address: Value<'ir>,
        shift: u32,
    ) -> Value<'ir> {
        let entry = at.binary(Kind::Add, shifted_right(at, address, shift), self.read(at, table, address.ty()));
        at.cast(Kind::IntToPtr, entry, at.module().pointer_type(0))
    }

    fn dirty(&self, at: Builder<'ir>, card: Value<'ir>, dirty: u8) {
        // Other threads may be dirtying it too.
        at.store(at.module().int(8, dirty.into()), card, 1).set_ordering(Ordering::Unordered);
    }

    fn read(&self, at: Builder<'ir>, value: &RuntimeValue, ty: Type<'ir>) -> Value<'ir> {
        let module = at.module();
        let address = match *value {
            RuntimeValue::Constant(number) => return ty.constant(number.cast_signed()),
            RuntimeValue::Global(ref name) => {
                module.global(name).unwrap_or_else(|| module.add_variable(name, ty)).value()
            }
            RuntimeValue::Thread(offset) => self.thread_field(at, offset),
            _ => unreachable!("the crates are released together"),
        };
        at.load(ty, address, 0).value()
    }

    /// Calls the barrier's function with the address of the fields of `parent`, and then `rest`.
    fn report(&self, next: Inst<'ir>, parent: Value<'ir>, rest: &[Value<'ir>]) {
        self.call_barrier(next, &[&[self.untagged(Builder::before(next), parent)], rest].concat());
    }

    fn call_barrier(&self, next: Inst<'ir>, pointers: &[Value<'ir>]) {
        let hook = self.hooks.barrier.as_ref().expect("only a barrier with a function calls one");
        self.call_hook(Builder::before(next), hook, pointers);
    }
}

/// Replaces each constant argument of `call` by an instruction just before it.
pub(super) fn freeze_constants(call: Call<'_>) {
    for index in (0..call.argument_count()).filter(|&index| call.operand(index).kind().is_constant()) {
        call.set_operand(index, Builder::before(call.inst()).freeze(call.operand(index)));
    }
}

pub(super) fn shifted_right<'ir>(at: Builder<'ir>, number: Value<'ir>, shift: u32) -> Value<'ir> {
    at.binary(Kind::LShr, number, number.ty().constant(shift.into()))
}

fn has_bits<'ir>(at: Builder<'ir>, word: Value<'ir>, mask: i64, expected: i64) -> Value<'ir> {
    at.icmp(IntPredicate::Eq, at.binary(Kind::And, word, word.ty().constant(mask)), word.ty().constant(expected))
}
