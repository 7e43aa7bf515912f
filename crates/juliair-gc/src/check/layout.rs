//! The frame's size, and which of its slots are the program's own arrays and which are spills.

use std::ops::Range;

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, HandleMap, HandleSet, Inst, Kind, LlvmIntrinsic, Module, Value};
use juliair_core::{Error, ErrorKind};

pub(super) struct Layout<'ir> {
    module: Module<'ir>,
    /// The call that makes the frame, and its number of slots.
    frame: Option<(Value<'ir>, u32)>,
    /// The slots that stand for each `alloca`, in order.
    arrays: Vec<(Range<u64>, Value<'ir>)>,
    array_addresses: HandleSet<Value<'ir>>,
    spill_addresses: HandleMap<Value<'ir>, u32>,
}

/// The call that gives `address`, if that is a slot's.
pub(super) fn slot_call(address: Value<'_>) -> Option<Call<'_>> {
    address.strip_pointer_casts().as_call().filter(|call| call.intrinsic() == Some(Intrinsic::GetGcFrameSlot))
}

/// The slots that a `byval` parameter is copied to, if nothing else is done with it, and otherwise `address`.
pub(super) fn or_copy_in_frame(address: Value<'_>) -> Value<'_> {
    fn only_user(value: Value<'_>, kind: Kind) -> Option<Value<'_>> {
        let mut users = value.users();
        users.next().filter(|user| user.kind() == kind && users.next().is_none())
    }
    let load = only_user(address, Kind::Load).filter(|_| address.as_inst().is_none());
    let copy = load.and_then(|load| only_user(load, Kind::Store)).map(|store| store.operand(1));
    // A spill's address has no use but its store.
    copy.filter(|&copy| slot_call(copy).is_some() && copy.users().nth(1).is_some()).unwrap_or(address)
}

fn fault(message: &str, culprit: Value<'_>) -> Error {
    Error::new(ErrorKind::Rooting, message).at(culprit)
}

fn constant_argument(call: Call<'_>, index: u32) -> Result<u64, Error> {
    let number = call.operand(index).as_u64().filter(|&number| number < 1 << 31);
    number.ok_or_else(|| fault("a frame's size or slot number is not a small constant", call.value()))
}

impl<'ir> Layout<'ir> {
    /// `allocas` holds what each `alloca` has become, with its size in bytes.
    pub(super) fn new(module: Module<'ir>, allocas: &[(Value<'ir>, Option<u64>)]) -> Result<Self, Error> {
        let word = u64::from(module.pointer_size(0));
        let mut arrays = Vec::new();
        for &(address, size) in allocas {
            if let Some(call) = slot_call(address) {
                call.check_intrinsic(Intrinsic::GetGcFrameSlot)?;
                let size = size.ok_or_else(|| fault("an `alloca` of unknown size was moved to the frame", address))?;
                let first = constant_argument(call, 1)?;
                arrays.push((first..first + size.div_ceil(word), call.value()));
            }
        }
        let array_addresses = arrays.iter().map(|(_, address)| *address).collect();
        arrays.retain(|(slots, _)| !slots.is_empty());
        arrays.sort_by_key(|(slots, _)| slots.start);
        if let Some(pair) = arrays.windows(2).find(|pair| pair[0].0.end > pair[1].0.start) {
            return Err(fault("two of the function's arrays overlap in the frame", pair[1].1));
        }
        Ok(Self { module, frame: None, arrays, array_addresses, spill_addresses: HandleMap::default() })
    }

    pub(super) fn has_frame(&self) -> bool {
        self.frame.is_some()
    }

    pub(super) fn slot_count(&self) -> u32 {
        self.frame.map_or(0, |(_, count)| count)
    }

    /// Reads a call of one of the four intrinsics that handle frames, after those that dominate it.
    pub(super) fn read(&mut self, call: Call<'ir>, intrinsic: Intrinsic) -> Result<(), Error> {
        call.check_intrinsic(intrinsic)?;
        let value = call.value();
        if intrinsic == Intrinsic::NewGcFrame && self.frame.is_none() {
            let count = constant_argument(call, 0)?;
            self.frame = Some((value, count as u32));
            let keeps_frame = |user: Value<'ir>| {
                let intrinsic = user.as_call().and_then(Call::intrinsic);
                matches!(intrinsic, Some(Intrinsic::PushGcFrame | Intrinsic::PopGcFrame | Intrinsic::GetGcFrameSlot))
            };
            if let Some(user) = value.users().find(|&user| !keeps_frame(user)) {
                return Err(Error::new(
                    ErrorKind::UnsupportedInput,
                    "the root checker cannot follow the frame's address",
                )
                .at(user)
                .with_remedy("only push and pop the frame, and reach its slots with `julia.get_gc_frame_slot`"));
            }
            let beyond = self.arrays.last().filter(|(slots, _)| slots.end > count);
            return beyond.map_or(Ok(()), |(_, array)| Err(fault("an array ends beyond the frame", *array)));
        }
        if self.frame.is_none_or(|(frame, _)| frame != call.operand(0)) {
            return Err(Error::new(ErrorKind::UnsupportedInput, "the root checker follows one frame in a function")
                .at(value)
                .with_remedy("call `julia.new_gc_frame` once, and pass its result directly"));
        }
        match intrinsic {
            Intrinsic::PushGcFrame if constant_argument(call, 1)? != u64::from(self.slot_count()) => {
                Err(fault("the frame is pushed with another size than it has", value))
            }
            Intrinsic::GetGcFrameSlot if !self.array_addresses.contains(&value) => self.read_spill_address(call),
            _ => Ok(()),
        }
    }

    fn read_spill_address(&mut self, call: Call<'ir>) -> Result<(), Error> {
        for site in call.uses() {
            let user = site.user();
            let is_followed = match user.kind() {
                Kind::Load => true,
                Kind::Store => site.index() == 1,
                _ => user.as_inst().and_then(memset_length).is_some(),
            };
            if !is_followed {
                return Err(Error::new(ErrorKind::UnsupportedInput, "the root checker cannot follow a slot's address")
                    .at(user)
                    .with_remedy("use the address directly, in loads, stores and `memset`s of constant length"));
            }
        }
        self.spill_addresses.insert(call.value(), constant_argument(call, 1)? as u32);
        Ok(())
    }

    /// The spill slot that `address` is of.
    pub(super) fn spill_slot(&self, address: Value<'ir>) -> Option<u32> {
        self.spill_addresses.get(&address).copied()
    }

    /// The first slot that stands for an `alloca`.
    pub(super) fn first_array(&self) -> Option<u64> {
        self.arrays.first().map(|(slots, _)| slots.start)
    }

    /// The spill slots that a store or `memset` writes to.
    pub(super) fn slots_written(&self, inst: Inst<'ir>) -> Result<Range<u32>, Error> {
        let is_store = inst.kind() == Kind::Store;
        let Some(&first) = self.spill_addresses.get(&inst.operand(is_store.into())) else { return Ok(0..0) };
        let bytes = if is_store { self.module.store_size(inst.operand(0).ty()) } else { memset_length(inst) };
        let end =
            u64::from(first) + bytes.unwrap_or(u64::MAX).div_ceil(self.module.pointer_size(0).into()).min(1 << 32);
        if end > u64::from(self.slot_count()) {
            return Err(fault("a root is written beyond the end of the frame", inst.value()));
        }
        let next_array = self.arrays.get(self.arrays.partition_point(|(slots, _)| slots.end <= u64::from(first)));
        if next_array.is_some_and(|(slots, _)| slots.start < end) {
            return Err(fault("a root is written over one of the function's arrays", inst.value()));
        }
        Ok(first..end as u32)
    }
}

fn memset_length(inst: Inst<'_>) -> Option<u64> {
    let intrinsic = inst.as_call()?.llvm_intrinsic()?;
    matches!(intrinsic, LlvmIntrinsic::Memset | LlvmIntrinsic::MemsetInline).then(|| inst.operand(2).as_u64())?
}
