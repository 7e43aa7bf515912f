//! Copies and fills of a run of references, with the cheapest barrier that serves the whole run.
//!
//! Until here each is one call, so no optimiser can part the writes from their barrier or make numbers of the
//! references. Only a barrier that must see single slots gets a loop, and only while it must.

use juliair_core::dialect::WriteBarrier;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{
    Attributes, Builder, Call, Function, Inst, IntPredicate, Kind, LlvmIntrinsic, MemoryEffects, Module, Ordering,
    TailKind, Type, Value,
};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind};

use super::barriers::{freeze_constants, shifted_right};
use super::declarations::accesses;
use super::expand::Expander;
use crate::check::hooks::Expansion;
use crate::contract::barriers::{
    COPY_REFERENCES, RANGE_WRITES, RangeSource, RangeWrite, StoredReference, is_never_younger,
};

/// # Errors
/// If the module has something else of this name, which is one of [`RANGE_WRITES`].
pub(crate) fn declare<'ir>(module: Module<'ir>, name: &'static str) -> Result<Declaration<'ir>, Error> {
    Declaration::new(module, name, signature(module, name == COPY_REFERENCES), decorate)
        .map_err(|error| error.with_remedy("declare it with that type, or give your own function another name"))
}

fn signature(module: Module<'_>, is_copy: bool) -> Type<'_> {
    let [parent, to, source] =
        [TRACKED, DERIVED, if is_copy { DERIVED } else { TRACKED }].map(|space| module.pointer_type(space));
    module.void_type().function(&[parent, to, source, module.size_type()], false)
}

fn decorate(function: Function<'_>) {
    accesses(function, MemoryEffects::ARGUMENTS | MemoryEffects::INACCESSIBLE);
}

/// # Errors
/// If the module does anything with a function of [`RANGE_WRITES`] but call it rightly.
pub(crate) fn check_uses(module: Module<'_>) -> Result<(), Error> {
    for name in RANGE_WRITES {
        declare(module, name)?;
        let Some(function) = module.function(name) else { continue };
        for site in function.uses() {
            match site.user().as_call().filter(|call| site.index() + 1 == call.operand_count()) {
                Some(call) => check_call(call)?,
                None => return Err(misuse(name, site.user())),
            }
        }
    }
    Ok(())
}

pub(super) fn check_call(call: Call<'_>) -> Result<(), Error> {
    let expected = signature(call.function().module(), call.target().is_named(COPY_REFERENCES));
    let is_plain = call.kind() == Kind::Call
        && call.tail_kind() != TailKind::MustTail
        && call.bundles().all(|bundle| bundle.tag() == "funclet");
    if is_plain && call.signature() == expected && call.callee().is_some_and(|callee| callee.is_declaration()) {
        return Ok(());
    }
    Err(misuse(&call.target().name(), call.value()))
}

fn misuse(name: &str, user: Value<'_>) -> Error {
    Error::new(ErrorKind::Intrinsic, format!("`{name}` is defined, or used other than by a plain call"))
        .at(user)
        .with_remedy("only declare it, and `call` it with the parent, the first slot, the source and the count")
}

/// Gives the functions whose uses have been checked the builder's attributes, whatever the front end wrote.
pub(crate) fn restate_attributes(module: Module<'_>) {
    for function in RANGE_WRITES.into_iter().filter_map(|name| module.function(name)).filter(|it| it.is_used()) {
        function.set_attributes(Attributes::default());
        decorate(function);
        function.calls().for_each(|call| call.set_attributes(Attributes::default()));
    }
}

impl<'ir> Expander<'_, 'ir> {
    /// Replaces a call of one of [`RANGE_WRITES`].
    ///
    /// # Errors
    /// If the checker rejects the code.
    pub(super) fn expand_range_write(&self, call: Call<'ir>, has_barrier: bool, is_checked: bool) -> Result<(), Error> {
        freeze_constants(call);
        let barrier = if has_barrier { self.hooks.collector.barrier() } else { &WriteBarrier::None };
        let expansion = Expansion::before(call);
        self.range_write(call.inst(), RangeWrite::of(call), barrier);
        if is_checked {
            expansion.check_range_write(self.hooks.collector, barrier)?;
            self.cx.count("range writes checked", 1);
        }
        self.cx.erase(call.inst());
        Ok(())
    }

    pub(super) fn range_write(&self, next: Inst<'ir>, write: RangeWrite<'ir>, barrier: &WriteBarrier) {
        let is_empty = Builder::before(next).icmp(IntPredicate::Eq, write.count, write.count.ty().null());
        let [_, next] = self.fork(next, is_empty, ["", "has_slots"]);
        let at = Builder::before(next);
        let has_no_young_child = matches!(write.source, RangeSource::Child(it) if is_never_younger(it, write.parent));
        match *barrier {
            WriteBarrier::None => self.write_at_once(next, write),
            _ if barrier.finds_young_children() && has_no_young_child => self.write_at_once(next, write),
            WriteBarrier::Before(_) | WriteBarrier::After(_) => self.write_with_barriers(next, write),
            WriteBarrier::Snapshot { ref flag, .. } => {
                let [marking, idle] = self.fork(next, self.is_set(at, flag), ["marking", ""]);
                self.write_at_once(idle, write);
                // A marker may be reading these slots, and `memmove` need not write whole words. Of unordered accesses
                // LLVM would make a call of a function that no C library has.
                self.for_each_slot(marking, write, |next, slot, child| {
                    self.log_old_value(next, slot);
                    Builder::before(next).store(child, slot, self.word_bytes()).set_ordering(Ordering::Monotonic);
                });
            }
            WriteBarrier::AddressRange { ref start, ref end, .. } => {
                let nursery = self.nursery(at, start, end);
                let is_young = self.is_in_nursery(at, write.parent, nursery);
                let mut needs_barriers = at.binary(Kind::Xor, is_young, is_young.ty().constant(1));
                if let RangeSource::Child(child) = write.source {
                    needs_barriers = at.binary(Kind::And, needs_barriers, self.is_young_object(at, child, nursery));
                }
                let [old, young] = self.fork(next, needs_barriers, ["old_parent", ""]);
                self.write_at_once(young, write);
                self.write_with_barriers(old, write);
            }
            WriteBarrier::CardTable { ref table, card_bytes, dirty, marks_slot: true, .. } => {
                self.write_at_once(next, write);
                let (at, shift) = (Builder::before(next), card_bytes.ilog2());
                let one = write.count.ty().constant(1);
                let last = self.slot_at(at, write.to, at.binary(Kind::Sub, write.count, one));
                let [first, last] = [write.to, last].map(|slot| self.bits(at, slot));
                let further = at.binary(Kind::Sub, shifted_right(at, last, shift), shifted_right(at, first, shift));
                let cards = self.table_entry(at, table, first, shift);
                at.memset(cards, at.module().int(8, dirty.into()), at.binary(Kind::Add, further, one), 1);
            }
            _ => {
                self.write_at_once(next, write);
                match write.source {
                    RangeSource::Slots(_) => self.barrier_of_parent(next, write.parent),
                    RangeSource::Child(child) => {
                        self.barrier_of_slot(next, write.parent, StoredReference { slot: None, child });
                    }
                }
            }
        }
    }

    /// The writes alone.
    fn write_at_once(&self, next: Inst<'ir>, write: RangeWrite<'ir>) {
        let RangeSource::Slots(from) = write.source else {
            return self.for_each_slot(next, write, |next, slot, child| {
                Builder::before(next).store(child, slot, self.word_bytes());
            });
        };
        let (at, module, word) = (Builder::before(next), self.cx.module(), write.count.ty());
        let bytes = at.binary(Kind::Mul, write.count, word.constant(self.word_bytes().cast_signed()));
        let memmove = module.llvm_intrinsic(LlvmIntrinsic::Memmove, &[write.to.ty(), from.ty(), word]);
        at.call(memmove.expect("these are its overloads"), &[write.to, from, bytes, module.int(1, 0)]);
    }

    fn write_with_barriers(&self, next: Inst<'ir>, write: RangeWrite<'ir>) {
        self.for_each_slot(next, write, |next, slot, child| {
            let store = Builder::before(next).store(child, slot, self.word_bytes());
            let next = if self.hooks.collector.barrier().precedes_store() { store } else { next };
            self.barrier_of_slot(next, write.parent, StoredReference { slot: Some(slot), child });
        });
    }

    /// Emits a loop before `next` over a run that is not empty. `body` is given its place, a slot, and what goes there.
    fn for_each_slot(
        &self,
        next: Inst<'ir>,
        write: RangeWrite<'ir>,
        body: impl FnOnce(Inst<'ir>, Value<'ir>, Value<'ir>),
    ) {
        let (head, word) = (next.block(), write.count.ty());
        let (rest, onward) = (next.split_block(""), head.terminator());
        let block = head.function().add_block("each_slot", Some(rest));
        Builder::before(onward).branch(block);
        self.cx.erase(onward);

        let at = Builder::at_end(block).with_location(next.location());
        let done = at.phi(word);
        let following = at.binary(Kind::Add, done.value(), word.constant(1));
        let (index, child) = match write.source {
            RangeSource::Child(child) => (done.value(), child),
            RangeSource::Slots(from) => {
                // Going up would overwrite what is yet to be read.
                let goes_down = at.icmp(IntPredicate::Ugt, self.bits(at, write.to), self.bits(at, from));
                let index = at.select(goes_down, at.binary(Kind::Sub, write.count, following), done.value());
                let tracked = at.module().pointer_type(TRACKED);
                (index, at.load(tracked, self.slot_at(at, from, index), self.word_bytes()).named("child"))
            }
        };
        let slot = self.slot_at(at, write.to, index).named("slot");
        let latch = at.branch_if(at.icmp(IntPredicate::Ult, following, write.count), block, rest);
        done.add_incoming(word.null(), head);
        done.add_incoming(following, block);
        body(latch, slot, child);
    }

    fn slot_at(&self, at: Builder<'ir>, first: Value<'ir>, index: Value<'ir>) -> Value<'ir> {
        at.inbounds_gep(at.module().size_type(), first, &[index])
    }
}
