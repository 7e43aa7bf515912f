//! Emitting the intrinsics that make and keep a frame.

use std::cell::OnceCell;
use std::ops::Range;

use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Attr, Builder, Call, Function, Place, Type, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};
use smallvec::SmallVec;

use super::layout::{FrameLayout, USUAL_ALIGNMENT};
use crate::contract::frames::{HAS_PREFIX, ZEROED_WHEN_PUSHED};

pub(crate) struct FrameIntrinsics<'ir> {
    new: Declaration<'ir>,
    push: Declaration<'ir>,
    pop: Declaration<'ir>,
    slot: Declaration<'ir>,
}

impl<'ir> FrameIntrinsics<'ir> {
    /// # Errors
    /// If one is declared wrongly.
    pub(crate) fn new(cx: &PassContext<'ir>) -> Result<Self, Error> {
        fn returns_new_memory(function: Function<'_>) {
            function.add_attributes(
                Place::Return,
                &[Attr::NoAlias, Attr::NonNull].map(|attr| function.module().attribute(attr)),
            );
        }
        let module = cx.module();
        let (pointer, count, void) = (module.pointer_type(0), module.int_type(32), module.void_type());
        let declare = |intrinsic: Intrinsic, result: Type<'ir>, parameters: &[Type<'ir>], decorate| {
            Declaration::new(module, intrinsic.name(), result.function(parameters, false), decorate)
        };
        Ok(Self {
            new: declare(Intrinsic::NewGcFrame, pointer, &[count], returns_new_memory as fn(Function<'ir>))?,
            push: declare(Intrinsic::PushGcFrame, void, &[pointer, count], |_| {})?,
            pop: declare(Intrinsic::PopGcFrame, void, &[pointer], |_| {})?,
            slot: declare(Intrinsic::GetGcFrameSlot, pointer, &[pointer, count], |_| {})?,
        })
    }
}

/// A frame that has been created. What keeps it belongs to no line of the source, and has no location.
pub(crate) struct Frame<'a, 'ir> {
    intrinsics: &'a FrameIntrinsics<'ir>,
    pub(crate) creation: Call<'ir>,
    size: Value<'ir>,
    /// The constants for the first slots, which are stored to again and again.
    numbers: [OnceCell<Value<'ir>>; 32],
    names_values: bool,
    pub(crate) has_prefix: bool,
}

impl<'a, 'ir> Frame<'a, 'ir> {
    /// Creates the frame at the very start of `function`.
    pub(crate) fn create(
        intrinsics: &'a FrameIntrinsics<'ir>,
        function: Function<'ir>,
        layout: &FrameLayout,
        cx: &PassContext<'ir>,
    ) -> Self {
        let module = cx.module();
        let size = module.int(32, layout.size.into());
        let at = Builder::at_start(function.entry().expect("the function has a body")).with_location(None);
        let creation = at.call(intrinsics.new.get(), &[size]);
        creation.set_name("gcframe");
        if layout.alignment > USUAL_ALIGNMENT {
            creation.add_attributes(Place::Return, &[module.number_attribute(Attr::Align, layout.alignment)]);
        }
        Self {
            intrinsics,
            creation,
            size,
            numbers: Default::default(),
            names_values: cx.has(Behaviour::NAMES_LOWERED_VALUES),
            has_prefix: false,
        }
    }

    /// Says that every push that follows zeroes the frame, so that its creation need not.
    pub(crate) fn leave_unzeroed(&self) {
        mark_zeroed_when_pushed(self.creation);
    }

    /// Pushes the frame with what it holds.
    pub(crate) fn push(&self, at: Builder<'ir>) -> Call<'ir> {
        let push = at.with_location(None).call(self.intrinsics.push.get(), &[self.creation.value(), self.size]);
        if self.has_prefix {
            push.add_attributes(Place::Function, &[at.module().string_attribute(HAS_PREFIX, "")]);
        }
        push
    }

    /// Pushes the frame empty: what it held before may have been freed.
    pub(crate) fn push_zeroed(&self, at: Builder<'ir>) {
        mark_zeroed_when_pushed(self.push(at));
    }

    pub(crate) fn pop(&self, at: Builder<'ir>) {
        at.with_location(None).call(self.intrinsics.pop.get(), &[self.creation.value()]);
    }

    pub(crate) fn slot(&self, at: Builder<'ir>, slot: u32) -> Value<'ir> {
        let constant = || self.size.ty().constant(slot.into());
        let number = self.numbers.get(slot as usize).map_or_else(constant, |number| *number.get_or_init(constant));
        at.with_location(None).call(self.intrinsics.slot.get(), &[self.creation.value(), number]).value()
    }

    pub(crate) fn clear(&self, at: Builder<'ir>, slots: Range<u32>) {
        let (at, module) = (at.with_location(None), at.module());
        let word = module.pointer_size(0);
        let bytes = module.size_type().constant(slots.len() as i64 * i64::from(word));
        at.memset(self.slot(at, slots.start), module.int(8, 0), bytes, word.into());
    }

    pub(crate) fn load(&self, at: Builder<'ir>, slot: u32) -> Value<'ir> {
        at.with_location(None).load(at.module().pointer_type(address_space::TRACKED), self.slot(at, slot), 0).value()
    }

    pub(crate) fn store(&self, at: Builder<'ir>, slot: u32, object: impl FnOnce() -> Value<'ir>) {
        let address = self.slot(at, slot);
        if self.names_values {
            let mut name = SmallVec::<[u8; 24]>::from_slice(b"gc_slot_addr_");
            name.extend_from_slice(itoa::Buffer::new().format(slot).as_bytes());
            address.set_name(name);
        }
        at.with_location(None).store(object(), address, 0);
    }
}

fn mark_zeroed_when_pushed(call: Call<'_>) {
    call.add_attributes(Place::Function, &[call.function().module().string_attribute(ZEROED_WHEN_PUSHED, "")]);
}
