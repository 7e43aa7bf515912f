//! What a call means to the collector.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Attr, Call, Function, HandleMap, Inst, Kind, LlvmIntrinsic, MemoryEffects, Place, TailKind};

/// The operand bundle of a call that runs while the collector may.
pub(super) const GC_TRANSITION: &str = "gc-transition";

/// Functions of the runtime and the C library that never collect, whatever their attributes.
const NEVER_COLLECT: [&str; 13] = [
    "memcmp",
    "jl_egal__unboxed",
    "ijl_egal__unboxed",
    "jl_lock_value",
    "ijl_lock_value",
    "jl_unlock_value",
    "ijl_unlock_value",
    "jl_lock_field",
    "ijl_lock_field",
    "jl_unlock_field",
    "ijl_unlock_field",
    "jl_pop_handler_noexcept",
    "ijl_pop_handler_noexcept",
];

/// What is known of an instruction from its callee's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing, or it is no call.
    Ordinary,
    NeverCollects,
    /// An ordinary function that is marked as never collecting.
    Leaf,
    Julia(Intrinsic),
    Llvm(LlvmIntrinsic),
}

impl Role {
    fn of(callee: Function<'_>) -> Self {
        if let Some(intrinsic) = callee.intrinsic() {
            Self::Julia(intrinsic)
        } else if callee.name_starts_with("llvm.") {
            Self::Llvm(callee.llvm_intrinsic().unwrap_or(LlvmIntrinsic::Other))
        } else if NEVER_COLLECT.iter().any(|name| callee.is_named(name)) {
            Self::NeverCollects
        } else if callee.string_attribute(crate::own::LEAF).is_some() {
            Self::Leaf
        } else {
            Self::Ordinary
        }
    }

    pub(super) fn points_into_first_argument(self) -> bool {
        matches!(self, Self::Julia(Intrinsic::GcLoaded) | Self::Llvm(LlvmIntrinsic::Ptrmask))
    }

    /// Whether it loads from its first argument.
    pub(super) fn is_load(self) -> bool {
        matches!(self, Self::Llvm(LlvmIntrinsic::MaskedLoad | LlvmIntrinsic::MaskedGather))
    }

    /// Whether its arguments must be alive.
    pub(super) fn uses_arguments(self) -> bool {
        use LlvmIntrinsic::{DbgAssign, DbgDeclare, DbgLabel, DbgValue, LifetimeEnd, LifetimeStart};
        !matches!(self, Self::Llvm(DbgAssign | DbgDeclare | DbgLabel | DbgValue | LifetimeEnd | LifetimeStart))
            && !self.points_into_first_argument()
    }

    /// Whether a collection can happen during `call`, leaving aside GC transitions.
    pub(super) fn may_collect(self, call: Call<'_>) -> bool {
        use Intrinsic::*;
        match self {
            Self::Julia(GcAllocObj | GcAllocMemory | GcAllocBytes | Safepoint | ExceptEnter) => true,
            Self::Julia(PointerFromObjref | Typeof | GetPgcstack | GcLoaded | GcPreserveBegin | GcPreserveEnd)
            | Self::Julia(Blackbox | NewGcFrame | PushGcFrame | PopGcFrame | GetGcFrameSlot | QueueGcRoot)
            | Self::Llvm(_) => false,
            Self::Julia(intrinsic) if intrinsic.is_write_barrier() => false,
            Self::Leaf | Self::NeverCollects => self.returns_twice(call),
            _ => {
                let effects = call.memory_effects();
                !(MemoryEffects::READ.contains(effects) || MemoryEffects::ARGUMENTS.contains(effects))
                    || self.returns_twice(call)
                    || is_marked_safepoint(call)
            }
        }
    }

    pub(super) fn returns_twice(self, call: Call<'_>) -> bool {
        self == Self::Julia(Intrinsic::ExceptEnter) || call.attribute(Place::Function, Attr::ReturnsTwice).is_some()
    }
}

/// The roles of callees, remembered.
#[derive(Default)]
pub(super) struct Roles<'ir>(HandleMap<Function<'ir>, Role>);

impl<'ir> Roles<'ir> {
    pub(super) fn of(&mut self, call: Call<'ir>) -> Role {
        call.callee().map_or(Role::Ordinary, |callee| *self.0.entry(callee).or_insert_with(|| Role::of(callee)))
    }
}

/// Whether root placement takes `call` for a safepoint.
pub(crate) fn is_safepoint(call: Call<'_>) -> bool {
    call.callee().map_or(Role::Ordinary, Role::of).may_collect(call) || has_gc_transition(call)
}

pub(super) fn has_gc_transition(call: Call<'_>) -> bool {
    call.bundles().any(|bundle| bundle.tag() == GC_TRANSITION)
}

/// Whether `call` may collect although its memory effects, which speak of the program's memory alone, deny it.
pub(super) fn is_marked_safepoint(call: Call<'_>) -> bool {
    call.string_attribute(Place::Function, "julia.safepoint").is_some()
}

/// A thunk forwards arguments that it does not know, so it must stay as it is.
pub(super) fn is_thunk(function: Function<'_>) -> bool {
    function.attributes().get_string(Place::Function, "thunk").is_some()
}

pub(super) fn is_must_tail(inst: Inst<'_>) -> bool {
    inst.kind() == Kind::Call && inst.as_call().is_some_and(|call| call.tail_kind() == TailKind::MustTail)
}
