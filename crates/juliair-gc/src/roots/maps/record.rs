//! The pass that hands the maps to code generation. `juliair-core/bridge/stack_maps.cpp` takes over from here.

use juliair_core::ir::{Attr, Builder, Call, Function, Inst, Kind, Module, Place, TailKind, Value};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo};

use super::anchor::nullary_intrinsic;
use super::classify::has_odd_frame;
use super::{LIVE_SLOTS, MAPPED, entries, require_stack_maps, unknown_pop};
use crate::contract::calls::JUMP;
use crate::contract::conventions::Target;
use crate::runtime::custom::constructors::Constructor;

const TABLE: &str = "juliair.stack_maps";
/// The metadata of the `alloca` that holds a function's slots.
const SLOTS: &str = "gc.slots";

pub(crate) struct RecordRoots;

impl Pass for RecordRoots {
    const INFO: PassInfo =
        PassInfo::new("jl-record-roots", "Have code generation write the table of stack maps").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        require_stack_maps(options).map(|()| Self)
    }
}

impl ModulePass for RecordRoots {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let target = Target::of(cx)?;
        let is_mapped =
            |function: &Function<'ir>| !function.is_declaration() && function.string_attribute(MAPPED).is_some();
        let mapped = module.functions().into_iter().filter(is_mapped);
        let records = mapped.map(|function| Records::new(function, target, cx)).collect::<Result<Vec<_>, _>>()?;
        if records.is_empty() {
            return Ok(Changed::Nothing);
        }
        if module.global(TABLE).is_some() {
            return Err(Error::new(ErrorKind::Declaration, format!("the module has `{TABLE}` already"))
                .with_remedy("lower each module once, and link the results"));
        }
        let hook =
            cx.runtime().collector().and_then(|collector| collector.stack_maps()).expect("the pass has required it");
        let constructor = Constructor::new(module, hook)?;

        let popping: Vec<_> = records.iter().filter(|it| it.popped_bytes > 0).map(|it| *it.function).collect();
        module.keep_as_they_are(&popping);
        let entries = entries::find(records.iter().map(|it| it.function));
        records.into_iter().for_each(|records| records.emit(cx));
        let is_added = module.add_variable("juliair.has_stack_maps", module.int_type(8));
        is_added.set_initializer(module.int(8, 0), false);
        is_added.make_internal();
        for function in entries.into_iter().filter(|&function| function != constructor.hook()) {
            entries::guard(function, is_added.value(), constructor.hook(), cx);
        }
        let table = module.add_variable(TABLE, module.int_type(8));
        table.hide();
        let announce = |at: Builder<'ir>| {
            at.store(module.int(8, 1), is_added.value(), 1);
            table.value()
        };
        // Even if every other function with the strategy is removed, the table must be written.
        constructor.emit("juliair.add_stack_maps", announce, cx).use_stack_maps();
        Ok(Changed::ControlFlow)
    }
}

struct Records<'ir> {
    function: Function<'ir>,
    popped_bytes: u32,
    slots: Option<Inst<'ir>>,
    /// Each with the bytes that it pops, and the numbers of its bundle.
    safepoints: Vec<(Call<'ir>, u32, Vec<Value<'ir>>)>,
    /// Whether a call has arguments on the stack, which may be pushed.
    may_push: bool,
}

impl<'ir> Records<'ir> {
    fn new(function: Function<'ir>, target: Target, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let spoilt = |what: &str| {
            Error::new(ErrorKind::Pipeline, format!("since `jl-map-roots`, a pass has {what}"))
                .in_function(function)
                .with_remedy("give the function the attribute `\"gc-linked-frame\"`")
        };
        if has_odd_frame(function) {
            return Err(spoilt("given the function a frame that no map can describe"));
        }
        let popped_bytes =
            target.popped_bytes(function.calling_convention(), function.signature(), function.attributes(), cx);
        let popped_bytes = popped_bytes.ok_or_else(|| unknown_pop().in_function(function))?;
        let mut records = Self { function, popped_bytes, slots: None, safepoints: Vec::new(), may_push: false };
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let is_in_registers = || target.stack_bytes(call.signature(), call.attributes()) == Some(0);
            records.may_push |= call.llvm_intrinsic().is_none() && !is_in_registers();
            let Some(bundle) = call.bundles().find(|bundle| bundle.tag() == LIVE_SLOTS) else { continue };
            let mut operands = bundle.values();
            if let Some(memory) = operands.next() {
                let alloca = memory.as_inst().filter(|inst| inst.kind() == Kind::Alloca);
                if alloca.is_none_or(|alloca| *records.slots.get_or_insert(alloca) != alloca) {
                    return Err(spoilt("moved the function's slots"));
                }
            }
            let numbers: Vec<_> = operands.collect();
            let popped = target.popped_bytes(call.calling_convention(), call.signature(), call.attributes(), cx);
            let popped = popped.filter(|_| call.bundle_count() == 1 && numbers.iter().all(|it| it.as_u64().is_some()));
            records.safepoints.push((call, popped.ok_or_else(|| spoilt("changed a safepoint"))?, numbers));
        }
        Ok(records)
    }

    fn emit(self, cx: &PassContext<'ir>) {
        let (function, module) = (self.function, cx.module());
        let mut attributes = function.attributes();
        for key in [MAPPED].into_iter().chain(self.may_push.then_some("frame-pointer")) {
            let found = attributes.get_string(Place::Function, key);
            attributes = found.map_or(attributes, |found| attributes.without(module, Place::Function, found));
        }
        function.set_attributes(attributes.with(
            module,
            Place::Function,
            &[module.string_attribute("no-realign-stack", "")],
        ));
        function.use_stack_maps();
        // Code generation checks that each call with this mark is a jump.
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let mark = [module.attribute(Attr::NoMerge)];
            let plain = call.attributes().without_kind(module, Place::Function, Attr::NoMerge);
            let is_jump =
                call.attributes().get_string(Place::Function, JUMP).is_some() || call.tail_kind() == TailKind::MustTail;
            call.set_attributes(if is_jump { plain.with(module, Place::Function, &mark) } else { plain });
            if let Some(callee) = call.callee() {
                callee.set_attributes(callee.attributes().without_kind(module, Place::Function, Attr::NoMerge));
            }
        }
        if self.safepoints.is_empty() {
            return;
        }

        let entry = function.entry().expect("the function has a body");
        // Where arguments are pushed, only a recorded `alloca` shows how far the stack pointer has moved.
        let yardstick = || Builder::at_start(entry).with_location(None).alloca(module.size_type(), None);
        let slots = self.slots.or_else(|| self.may_push.then(yardstick));
        slots.inspect(|slots| slots.set_metadata(module.metadata_kind(SLOTS), Some(module.metadata_node(&[]))));
        let at = slots.map_or(Builder::at_start(entry), Builder::after).with_location(None);
        shield(at, slots.map_or(module.pointer_type(0).null(), |slots| slots.value()), cx);

        cx.count("safepoints recorded", self.safepoints.len());
        for (call, popped_bytes, numbers) in self.safepoints {
            let popped = [popped_bytes, self.popped_bytes].map(|bytes| module.int(32, bytes.into()));
            let operands: Vec<_> = popped.into_iter().chain(numbers).chain(slots.map(|slots| slots.value())).collect();
            let recorded = call.copy_with_only_bundle("deopt", &operands);
            if recorded.kind() == Kind::Call {
                recorded.set_tail_kind(TailKind::None);
            }
            recorded.set_attributes(recorded.attributes().without_kind(module, Place::Function, Attr::AlwaysInline));
            recorded.take_name(call.value());
            call.replace_uses_with(recorded.value());
            cx.erase(call.inst());
        }
    }
}

/// Emits no code, and does two things. It lets `slots` escape, or a later optimiser would take `"deopt"` only to read them,
/// and forward the reloads. And GlobalISel, which drops records, leaves a function with this bundle to SelectionDAG.
fn shield<'ir>(at: Builder<'ir>, slots: Value<'ir>, cx: &PassContext<'ir>) {
    let plain = at.call(nullary_intrinsic(cx.module(), "llvm.sideeffect", cx.module().void_type()), &[]);
    plain.copy_with_only_bundle("cfguardtarget", &[slots]);
    cx.erase(plain.inst());
}
