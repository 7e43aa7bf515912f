//! The GC frame of one function: its layout, and the instructions that keep it.
//!
//! Root arrays come first, then the shadows of other stack memory, then the slots of values.

use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Attr, Builder, Function, Inst, Kind, Place, TailKind, Type, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

use super::addresses::{Addresses, merges_to_lift};
use super::demand::Demand;
use super::extent::Extent;
use super::gc_stack::GcStack;
use super::objects::{Address, Lifetime, ObjectId};
use super::root_arrays::{erase_zeroing, move_into_frame};
use super::scan::Scan;
use super::slots::Slots;
use super::stack_roots::StackRoots;
use super::updates::{Update, plan_updates};

/// The root count and the link to the previous frame.
const HEADER_WORDS: u64 = 2;
const USUAL_ALIGNMENT: u64 = 16;
/// The header holds the count shifted by two bits, in as few as 32.
const MOST_SLOTS: u64 = (1 << 29) - 1;

/// Everything that [`FramePlan::apply`] does, decided without a change to the function.
pub(super) struct FramePlan<'ir> {
    intrinsics: FrameIntrinsics<'ir>,
    gc_stack: GcStack<'ir>,
    extent: Extent<'ir>,
    stack_roots: StackRoots<'ir>,
    layout: Layout,
    to_lift: Vec<ObjectId>,
    updates: Vec<Update<'ir>>,
}

impl<'ir> FramePlan<'ir> {
    /// `None` if the function needs no frame.
    ///
    /// # Errors
    /// If it needs a root that cannot be given.
    pub(super) fn new(scan: &mut Scan<'ir>, cx: &PassContext<'ir>) -> Result<Option<Self>, Error> {
        let has_gc_stack = GcStack::is_mentioned(scan, cx);
        if scan.safepoints.is_empty() && (!has_gc_stack || cx.has(Behaviour::FRAME_NEEDS_SAFEPOINT)) {
            return Ok(None);
        }
        let stack_roots = StackRoots::new(scan, cx)?;
        let mut demand = Demand::new(scan, cx);
        let slots = Slots::new(scan, &demand);
        let layout = Layout::new(scan.function, &stack_roots, slots.count)?;
        // A frame without roots still lets a landing pad unlink the frames that were unwound.
        if layout.size == 0 && stack_roots.arrays.is_empty() && (scan.sites.pads.is_empty() || !has_gc_stack) {
            return Ok(None);
        }
        let gc_stack = GcStack::new(scan, cx)?;
        check_demands(scan, &demand, &gc_stack)?;
        let updates = plan_updates(scan, &mut demand, &slots, cx.has(Behaviour::CLEARS_DEAD_SLOTS));
        let objects = &scan.objects;
        let shadowed = stack_roots.shadows.iter().flat_map(|shadow| objects.known_bases(shadow.value));
        let stored = updates.iter().filter_map(|update| update.object).chain(shadowed.map(|base| base.object));
        if let Some(unknown) =
            updates.iter().filter_map(|update| update.object).find(|&id| objects[id].address == Address::Unknown)
        {
            return Err(Error::new(
                ErrorKind::GcInvariant,
                "a derived pointer is live at a safepoint, and its object is unknown",
            )
            .at(objects[unknown].value)
            .with_remedy("load or return a tracked pointer, and derive this one from it"));
        }
        let local = objects.defined().filter(|&id| objects[id].lifetime == Lifetime::Local);
        let to_lift = merges_to_lift(objects, stored.chain(local))?;
        let (intrinsics, extent) = (FrameIntrinsics::new(cx)?, Extent::whole_function(scan)?);
        Ok(Some(Self { intrinsics, gc_stack, extent, stack_roots, layout, to_lift, updates }))
    }

    /// Builds the frame. Adds to `replaced` each alloca that moved, with its new address.
    pub(super) fn apply(
        self,
        scan: &mut Scan<'ir>,
        cx: &PassContext<'ir>,
        replaced: &mut Vec<(Value<'ir>, Value<'ir>)>,
    ) -> GcStack<'ir> {
        let module = cx.module();
        erase_zeroing(scan, &self.stack_roots.arrays, cx);
        let getter = self.gc_stack.get().as_inst();
        let size = module.int(32, self.layout.size.into());
        let entry = Builder::at_start(scan.function.entry().expect("the function has a body")).with_location(None);
        let call = entry.call(self.intrinsics.new.get(), &[size]);
        if self.layout.alignment > USUAL_ALIGNMENT {
            call.add_attributes(Place::Return, &[module.number_attribute(Attr::Align, self.layout.alignment)]);
        }
        let frame = Frame {
            intrinsics: &self.intrinsics,
            address: call.named("gcframe"),
            size,
            names_values: cx.has(Behaviour::NAMES_LOWERED_VALUES),
        };
        frame.push(Builder::after(getter.unwrap_or(call.inst())));
        self.store_roots(scan, &frame);
        self.extent.pops.iter().for_each(|&exit| frame.pop(Builder::before(exit)));
        for &pad in &self.extent.relinks {
            frame.pop(Builder::after(pad));
            frame.push(Builder::after(pad.next().expect("the pop follows")));
        }
        // `tail` promises that the callee reads no alloca of ours, but the collector reads the frame.
        for safepoint in scan.safepoints.iter().filter(|safepoint| safepoint.call.kind() == Kind::Call) {
            if safepoint.call.tail_kind() == TailKind::Tail {
                safepoint.call.set_tail_kind(TailKind::None);
            }
        }
        let passed_through = scan.sites.masked_loads.iter().map(|load| (load.inst(), load.argument_count() - 1));
        for (user, index) in self.stack_roots.undefined.iter().copied().chain(passed_through) {
            if matches!(user.operand(index).kind(), Kind::Undef | Kind::Poison) {
                user.set_operand(index, user.operand(index).ty().null());
            }
        }
        for (array, &slot) in std::iter::zip(&self.stack_roots.arrays, &self.layout.arrays) {
            let at = Builder::after(call.inst());
            replaced.push((array.alloca.value(), move_into_frame(array.alloca, at, frame.slot(at, slot), cx)));
        }
        self.gc_stack
    }

    fn store_roots(&self, scan: &mut Scan<'ir>, frame: &Frame<'_, 'ir>) {
        let null = scan.function.module().pointer_type(address_space::TRACKED).null();
        let mut addresses = Addresses::lift(scan, &self.to_lift);
        let lanes =
            self.stack_roots.shadows.iter().flat_map(|shadow| shadow.lanes.iter().map(move |&lane| (shadow, lane)));
        for ((shadow, lane), slot) in lanes.zip(self.layout.first_shadow..) {
            let at = Builder::before(shadow.write);
            frame.store(at, slot, || addresses.of_lane(at, shadow.value, lane));
        }
        for update in &self.updates {
            let at = Builder::before(update.before);
            frame.store(at, self.layout.first_value + update.slot, || {
                update.object.map_or(null, |object| addresses.of_object(at, object))
            });
        }
    }
}

/// Checks that the frame is on the chain wherever it must hold a value.
fn check_demands<'ir>(scan: &Scan<'ir>, demand: &Demand, gc_stack: &GcStack<'ir>) -> Result<(), Error> {
    for (safepoint, _) in std::iter::zip(&scan.safepoints, &demand.at_safepoint).filter(|pair| !pair.1.is_empty()) {
        if safepoint.block.index() == 0 {
            gc_stack.check_precedes(safepoint.call)?;
        }
        if is_must_tail(safepoint.call.inst()) {
            return Err(Error::new(
                ErrorKind::UnsupportedInput,
                "a `musttail` call needs a root, and the frame is gone by then",
            )
            .at(safepoint.call.value())
            .with_remedy("pass new objects in address space 12, which the callee roots, or use a plain call"));
        }
    }
    Ok(())
}

pub(super) fn is_must_tail(inst: Inst<'_>) -> bool {
    inst.kind() == Kind::Call && inst.as_call().is_some_and(|call| call.tail_kind() == TailKind::MustTail)
}

struct Layout {
    /// The first slot of each root array.
    arrays: Vec<u32>,
    first_shadow: u32,
    first_value: u32,
    size: u32,
    alignment: u64,
}

impl Layout {
    fn new(function: Function<'_>, roots: &StackRoots<'_>, value_slots: u32) -> Result<Self, Error> {
        let word = u64::from(function.module().pointer_size(address_space::TRACKED));
        let (mut end, mut alignment) = (0, USUAL_ALIGNMENT);
        let mut arrays = Vec::with_capacity(roots.arrays.len());
        for array in &roots.arrays {
            alignment = alignment.max(array.alloca.alignment());
            let start = (end + HEADER_WORDS).next_multiple_of(array.alloca.alignment().div_ceil(word)) - HEADER_WORDS;
            arrays.push(start as u32);
            end = start.saturating_add(array.words).min(MOST_SLOTS + 1);
        }
        let first_value = end + roots.shadows.iter().map(|shadow| shadow.lanes.len() as u64).sum::<u64>();
        let size = first_value + u64::from(value_slots);
        if size > MOST_SLOTS {
            let error =
                Error::new(ErrorKind::UnsupportedInput, format!("the frame would have over {MOST_SLOTS} roots"))
                    .with_remedy("keep large arrays of objects on the heap");
            let largest = roots.arrays.iter().max_by_key(|array| array.words);
            return Err(largest.into_iter().fold(error, |error, array| error.at(array.alloca.value())));
        }
        Ok(Self { arrays, first_shadow: end as u32, first_value: first_value as u32, size: size as u32, alignment })
    }
}

struct FrameIntrinsics<'ir> {
    new: Declaration<'ir>,
    push: Declaration<'ir>,
    pop: Declaration<'ir>,
    slot: Declaration<'ir>,
}

impl<'ir> FrameIntrinsics<'ir> {
    fn new(cx: &PassContext<'ir>) -> Result<Self, Error> {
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

/// A frame that has been created.
struct Frame<'a, 'ir> {
    intrinsics: &'a FrameIntrinsics<'ir>,
    address: Value<'ir>,
    size: Value<'ir>,
    names_values: bool,
}

impl<'ir> Frame<'_, 'ir> {
    fn push(&self, at: Builder<'ir>) {
        at.call(self.intrinsics.push.get(), &[self.address, self.size]);
    }

    fn pop(&self, at: Builder<'ir>) {
        at.call(self.intrinsics.pop.get(), &[self.address]);
    }

    fn slot(&self, at: Builder<'ir>, slot: u32) -> Value<'ir> {
        at.call(self.intrinsics.slot.get(), &[self.address, self.size.ty().constant(slot.into())]).value()
    }

    fn store(&self, at: Builder<'ir>, slot: u32, object: impl FnOnce() -> Value<'ir>) {
        let address = self.slot(at, slot);
        if self.names_values {
            address.set_name(format!("gc_slot_addr_{slot}"));
        }
        at.store(object(), address, 0);
    }
}
