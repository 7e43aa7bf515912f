//! Where a call goes, through the stubs and slots that Julia's code generator and our passes put in between.

use juliair_core::PassContext;
use juliair_core::dialect::{Fact, FactValue};
use juliair_core::ir::{Call, Function, Global, HandleMap, Kind, Module, Place, Value};

use super::harmless;
use super::names::{method_of_slot, symbol};
use super::slots::{CLONE_SLOT_SUFFIX, GETTER_SLOT, Slots, is_jit_address, lookup, origins};
use crate::contract::symbols::{c_function_of_stub, call_target};

/// The attributes of a function whose value LLVM's back end calls.
const HOOKS: &[&str] = &[
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
    "probe-stack",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum CallTarget {
    /// The definition of this index in the caller's module.
    Local(usize),
    /// Any other module may define it.
    Declared(String),
    /// A function or one of its clones, as the loader chooses for the CPU.
    Multiversioned(String),
    /// A C function that `ccall` looks up in a library.
    Foreign(String, Library),
    /// A method that is compiled into another image, by its Julia name.
    InOtherImage(String),
    /// Defined here, but the linker may prefer another definition.
    Replaceable(String),
    Address,
    Assembly,
    Unknown,
}

/// Where a C function comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Library {
    /// Julia's own or C's, so that its name says what it does.
    Known,
    Other,
    /// That depends on what all the modules put in this slot.
    OfSlot(String),
}

impl Library {
    fn known_if(is_known: bool) -> Self {
        if is_known { Self::Known } else { Self::Other }
    }
}

pub(super) struct CallTargets<'a, 'ir> {
    module: Module<'ir>,
    definitions: HandleMap<Function<'ir>, usize>,
    slots: &'a Slots,
    /// The address of the runtime's getter of the GC stack, if lowering was given one.
    getter: Option<i64>,
    /// A module's own assembly can define any mnemonic as a macro.
    has_assembly: bool,
}

impl<'a, 'ir> CallTargets<'a, 'ir> {
    pub(super) fn new(definitions: &[Function<'ir>], slots: &'a Slots, cx: &PassContext<'ir>) -> Self {
        let module = cx.module();
        let getter = match cx.runtime().known_fact(Fact::PgcstackGetter, module.triple()) {
            Some(&FactValue::Integer(address)) => Some(address),
            _ => None,
        };
        let has_assembly = !module.assembly().is_empty();
        Self { module, definitions: definitions.iter().copied().zip(0..).collect(), slots, getter, has_assembly }
    }

    /// Everything that a call may run, but for intrinsics and assembly that cannot allocate.
    pub(super) fn of(&self, call: Call<'ir>) -> Vec<CallTarget> {
        let mut callees = self.of_value(call_target(call));
        if let Some(intrinsic) = call.callee().filter(|callee| callee.llvm_intrinsic().is_some()) {
            callees.extend(harmless::library_calls(&intrinsic.name()).map(|name| self.named(&name)));
            callees.extend(call.string_attribute(Place::Function, "trap-func-name").map(|it| self.named(it.string())));
            if callees.is_empty() && call.arguments().any(|argument| argument.as_function().is_some()) {
                callees.push(CallTarget::Unknown);
            }
        }
        if call.bundles().any(|bundle| bundle.tag() == "clang.arc.attachedcall") {
            callees.push(CallTarget::Unknown);
        }
        callees
    }

    /// What the back end makes a function run, although no instruction says so.
    pub(super) fn implied_by(&self, function: Function<'ir>) -> Vec<CallTarget> {
        const PROLOGUE: u32 = 2;
        let hooks = HOOKS.iter().filter_map(|key| function.string_attribute(key));
        let mut callees: Vec<_> = hooks.filter(|&hook| hook != "inline-asm").map(|hook| self.named(hook)).collect();
        for (key, hook) in [("fentry-call", "__fentry__"), ("split-stack", "__morestack")] {
            if function.string_attribute(key).is_some_and(|value| value != "false") {
                callees.push(self.named(hook));
            }
        }
        if function.try_operand(PROLOGUE).is_some_and(|code| !code.is_null()) {
            callees.push(CallTarget::Assembly);
        }
        callees
    }

    pub(super) fn of_value(&self, target: Value<'ir>) -> Vec<CallTarget> {
        let Some(origins) = origins(target) else { return vec![CallTarget::Unknown] };
        let mut callees = Vec::new();
        for callee in origins.into_iter().filter_map(|origin| self.callee(origin)) {
            if !callees.contains(&callee) {
                callees.push(callee);
            }
        }
        callees
    }

    fn named(&self, name: &str) -> CallTarget {
        match self.module.global(name) {
            Some(global) => self.of_value(global.value()).pop().unwrap_or(CallTarget::Unknown),
            None => CallTarget::Declared(name.to_owned()),
        }
    }

    fn callee(&self, value: Value<'ir>) -> Option<CallTarget> {
        if let Some(function) = value.as_function() {
            return match self.definitions.get(&function) {
                Some(_) if function.is_interposable() => Some(CallTarget::Replaceable(symbol(*function))),
                Some(&index) => Some(CallTarget::Local(index)),
                None => (!harmless::is_intrinsic(function)).then(|| CallTarget::Declared(symbol(*function))),
            };
        }
        if let Some(found) = lookup(value) {
            let library = Library::known_if(found.is_in_known_library());
            return Some(
                found.function().map_or(CallTarget::Unknown, |function| CallTarget::Foreign(function, library)),
            );
        }
        match value.operator() {
            Kind::InlineAsm => {
                let code = value.assembly();
                let is_harmless = code.is_empty() || !self.has_assembly && harmless::is_assembly(&code);
                (!is_harmless).then_some(CallTarget::Assembly)
            }
            Kind::GlobalAlias if is_jit_address(value) => {
                let name = value.name();
                let (slot, function) = (name.trim_end_matches(".jit"), c_function_of_stub(&name).unwrap_or_default());
                Some(CallTarget::Foreign(
                    function.to_owned(),
                    Library::known_if(self.slots.vouches_for(slot, function)),
                ))
            }
            Kind::Load => {
                let slot = value.operand(0).strip_pointer_casts().as_global();
                let slot = slot.filter(|slot| slot.kind() == Kind::GlobalVariable);
                Some(slot.map_or(CallTarget::Unknown, |slot| self.in_slot(slot)))
            }
            Kind::IntToPtr => match value.operand(0).as_i64() {
                Some(address) => (Some(address) != self.getter).then_some(CallTarget::Address),
                None => Some(CallTarget::Unknown),
            },
            _ => Some(CallTarget::Unknown),
        }
    }

    fn in_slot(&self, slot: Global<'ir>) -> CallTarget {
        let name = symbol(slot);
        if let Some(function) = if name == GETTER_SLOT { Some("jl_get_pgcstack") } else { c_function_of_stub(&name) } {
            let library = if slot.has_local_linkage() || self.slots.is_tainted(&name) {
                Library::known_if(self.slots.vouches_for(&name, function))
            } else {
                Library::OfSlot(name.clone())
            };
            return CallTarget::Foreign(function.to_owned(), library);
        }
        match name.strip_suffix(CLONE_SLOT_SUFFIX) {
            Some(original) if !self.slots.is_tainted(&name) => CallTarget::Multiversioned(original.to_owned()),
            _ => method_of_slot(&name).map_or(CallTarget::Unknown, CallTarget::InOtherImage),
        }
    }
}
