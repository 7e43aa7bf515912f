//! An allocation that can be repeated in another function.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Attributes, Builder, Call, Function, Inst, Kind, List, MetadataKind, Place, Type, Value};

use crate::contract::barriers::may_start_old;
use crate::contract::flows::merged_operands;
use crate::escape::alloc_opt::prologue;
use crate::escape::allocation::Allocation;

/// Larger objects cost more to copy than to allocate.
const LARGEST_OBJECT: u32 = 128;
/// Julia takes four casts and a load to name a type.
const MOST_STEPS: usize = 8;
const MOST_MERGES: usize = 2;

/// One piece of what an allocation's operands are computed from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Part<'ir> {
    Constant(Value<'ir>),
    Step(Kind, Type<'ir>, Option<Type<'ir>>),
    GcStack,
    Bundle(&'ir str, u32),
}

/// Equal for two allocations that give objects which cannot be told apart.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct BlueprintKey<'ir>(Attributes<'ir>, Vec<Part<'ir>>);

/// Valid until its model is erased.
#[derive(Clone)]
pub(super) struct Blueprint<'ir> {
    pub(super) model: Allocation<'ir>,
    pub(super) size: u32,
    pub(super) key: BlueprintKey<'ir>,
    /// Serves a function that Julia left without a GC stack, as it does under `gcstack_arg=false`.
    getter: Option<Function<'ir>>,
}

impl<'ir> Blueprint<'ir> {
    /// `None` unless `value` allocates a small object, whose type and size are the same everywhere.
    pub(super) fn of(value: Value<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        let model = Allocation::replaceable(value)?;
        let size = model.stack_size().filter(|&size| size <= LARGEST_OBJECT)?;
        // It is filled without barriers.
        if cx.runtime().collector().is_some_and(|collector| may_start_old(model.call, collector)) {
            return None;
        }
        let mut parts: Vec<_> = model.call.bundles().map(|it| Part::Bundle(it.tag(), it.operand_range().end)).collect();
        for operand in model.call.operands() {
            parts.extend(parts_of(operand, model.call.function(), MOST_MERGES)?);
        }
        let plain_getter = cx.module().pointer_type(0).function(&[], false);
        let getter = cx.module().intrinsic(Intrinsic::GetPgcstack);
        let getter = getter.filter(|getter| cx.runtime().collector().is_none() && getter.signature() == plain_getter);
        Some(Self { model, size, key: BlueprintKey(model.call.attributes(), parts), getter })
    }

    pub(super) fn can_be_built_in(&self, function: Function<'ir>) -> bool {
        !self.key.1.contains(&Part::GcStack)
            || gc_stack_of(function).is_some()
            || self.getter.is_some() && !asks_for_gc_stack(function)
    }

    /// Allocates such an object before `place`, in a function where [that can be done](Self::can_be_built_in).
    pub(super) fn build(&self, place: Inst<'ir>) -> Call<'ir> {
        let (here, function) = (Builder::before(place), place.function());
        let copy = |inst: Inst<'ir>| {
            let copy = here.copy(inst);
            copy.set_location(place.location());
            copy
        };
        let repeat = |operand: Value<'ir>| {
            let (steps, root) =
                derivation(operand, self.model.call.function(), MOST_MERGES).expect("the blueprint has it");
            let root = root.unwrap_or_else(|| self.first_gc_stack(function));
            steps.into_iter().rev().fold(root, |earlier, step| {
                let step = copy(step);
                step.set_operand(0, earlier);
                step.value()
            })
        };
        let operands: List<_> = self.model.call.operands().map(repeat).collect();
        let object = copy(self.model.call.inst());
        (0..).zip(operands).for_each(|(index, operand)| object.set_operand(index, operand));
        object.as_call().expect("it is a copy of a call")
    }

    /// The GC stack of `function`, at its very start.
    fn first_gc_stack(&self, function: Function<'ir>) -> Value<'ir> {
        let Some(stack) = gc_stack_of(function) else {
            return prologue(function).call(self.getter.expect("the object can be built here"), &[]).value();
        };
        match stack.as_inst().filter(|getter| getter.previous().is_some()) {
            Some(getter) => prologue(function).copy(getter).value(),
            None => stack,
        }
    }
}

fn parts_of<'ir>(value: Value<'ir>, function: Function<'ir>, merges: usize) -> Option<Vec<Part<'ir>>> {
    let (steps, root) = derivation(value, function, merges)?;
    let mut parts = Vec::new();
    for step in steps {
        parts.push(Part::Step(step.kind(), step.ty(), step.gep_source_type()));
        parts.extend(step.operands().skip(1).map(Part::Constant));
    }
    parts.push(root.map_or(Part::GcStack, Part::Constant));
    Some(parts)
}

/// The instructions that lead to `value`, last first, and the constant that they start from, or else it is the GC stack.
fn derivation<'ir>(
    mut value: Value<'ir>,
    function: Function<'ir>,
    mut merges: usize,
) -> Option<(List<Inst<'ir>>, Option<Value<'ir>>)> {
    let mut steps = List::new();
    while !value.kind().is_constant() {
        if value.as_call().and_then(Call::intrinsic) == Some(Intrinsic::GetPgcstack)
            || value.parameter_index().is_some_and(|index| is_gc_stack(function, index))
        {
            return Some((steps, None));
        }
        let step = value.as_inst().filter(|_| steps.len() < MOST_STEPS)?;
        // Sinking merges the operands of allocations that meet, although they are alike.
        if matches!(step.kind(), Kind::Phi | Kind::Select) {
            merges = merges.checked_sub(1).filter(|_| step.operand_count() as usize <= MOST_STEPS)?;
            value = merged_operands(step).next()?;
            let first = Some(parts_of(value, function, merges)?);
            merged_operands(step).skip(1).all(|other| parts_of(other, function, merges) == first).then_some(())?;
            continue;
        }
        let is_repeatable = match step.kind() {
            Kind::BitCast | Kind::AddrSpaceCast | Kind::IntToPtr | Kind::PtrToInt => true,
            Kind::Gep => step.operands().skip(1).all(|index| index.kind().is_constant()),
            Kind::Load => step.metadata(MetadataKind::INVARIANT_LOAD).is_some() && step.operand(0).kind().is_constant(),
            _ => false,
        };
        (is_repeatable && !step.is_volatile()).then(|| steps.push(step))?;
        value = step.operand(0);
    }
    Some((steps, Some(value)))
}

fn is_gc_stack(function: Function<'_>, parameter: u32) -> bool {
    let (attributes, place) = (function.attributes(), Place::Parameter(parameter));
    attributes.get(place, Attr::SwiftSelf).is_some() || attributes.get_string(place, "gcstack").is_some()
}

fn gc_stack_of(function: Function<'_>) -> Option<Value<'_>> {
    /// Julia asks for it among the first instructions that are no `alloca`s.
    const MOST_INSTRUCTIONS: usize = 256;
    let early = function.entry()?.instructions().filter(|inst| inst.kind() != Kind::Alloca).take(MOST_INSTRUCTIONS);
    let getter = early.filter_map(|inst| inst.as_call()).find(|call| call.intrinsic() == Some(Intrinsic::GetPgcstack));
    let parameter = || (0..).zip(function.parameters()).find(|&(index, _)| is_gc_stack(function, index));
    let found = getter.map(|call| call.value()).or_else(|| Some(parameter()?.1));
    found.filter(|stack| stack.ty() == function.module().pointer_type(0))
}

/// A function that asks in a way of its own, as an entry point from C does, may have no task at its start.
fn asks_for_gc_stack(function: Function<'_>) -> bool {
    let getters = [Intrinsic::GetPgcstack, Intrinsic::GetPgcstackOrNew];
    let declared: List<_> = getters.into_iter().filter_map(|getter| function.module().intrinsic(getter)).collect();
    !function.calls_to(&declared).is_empty()
}
