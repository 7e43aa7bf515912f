//! What a call may do.

use juliair_core::PassContext;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Attr, Call, Function, HandleMap, Inst, Kind, LlvmIntrinsic, MemoryEffects, Place, TailKind};

use super::barriers::RANGE_WRITES;
use super::words::WordOp;

/// LLVM's attribute for a function or a call that never collects.
pub(crate) const LEAF: &str = "gc-leaf-function";
/// The attribute of a function in which no allocation may move, since the front end counts on where collections happen.
pub(crate) const PINS_ALLOCATIONS: &str = "gc-pins-allocations";
/// The attribute of a `tail` call that was `musttail`, and that the back end is known to make a jump of.
pub(crate) const JUMP: &str = "gc-jump";
/// The operand bundle of a call that runs while the collector may.
pub(crate) const GC_TRANSITION: &str = "gc-transition";
/// The operand bundle of objects that must outlast a call.
pub(crate) const ROOTS: &str = "jl_roots";
/// A function that makes a reference of a plain address. Unlike a cast, LLVM can neither fold it into the pointers that
/// are derived from it, nor move it past a safepoint.
pub(crate) const OBJECT_AT: &str = "juliair.object_at";
/// A function that copies one word, which may be a reference. Unlike `memcpy`, LLVM cannot make an integer of it.
pub(crate) const COPY_WORD: &str = "juliair.copy_word";

/// The attribute of a function or a call that may collect, whatever else is said or known of it.
pub(crate) const SAFEPOINT: &str = "julia.safepoint";

/// Functions of Julia's runtime that never collect, whatever their attributes.
const JULIAS_LEAVES: [&str; 12] = [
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

/// LLVM's numbers for `tailcc` and `swifttailcc`.
pub(crate) const TAIL_CONVENTIONS: [u32; 2] = [18, 20];

/// Whether the collector runs during a call. Any but the first makes the call a *safepoint*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collects {
    Never,
    /// Nothing rules it out, though the front end may know better.
    Maybe,
    /// The call is there to let it run: an allocation, a poll, or a call that is marked so.
    Surely,
}

/// What is known of a call from its callee alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callee {
    /// Nothing, as of any indirect call.
    Unknown,
    /// A function that never collects.
    Leaf,
    Julia(Intrinsic),
    /// An intrinsic of LLVM's that runs no other code. One that may, such as `llvm.coro.resume`, is unknown.
    Llvm(LlvmIntrinsic),
}

impl Callee {
    pub(crate) fn of(call: Call<'_>) -> Self {
        call.callee().map_or(Self::Unknown, Self::of_function)
    }

    fn of_function(function: Function<'_>) -> Self {
        if let Some(known) = function.llvm_intrinsic().filter(|&known| known != LlvmIntrinsic::Other) {
            return Self::Llvm(known);
        }
        if let Some(intrinsic) = function.intrinsic() {
            return Self::Julia(intrinsic);
        }
        if !function.name_starts_with("llvm.") {
            let is_leaf = is_leaf(function)
                || is_julias_leaf(function)
                || function.is_named("memcmp")
                || WordOp::named(function).is_some()
                || function.is_named_any(&RANGE_WRITES);
            return if is_leaf { Self::Leaf } else { Self::Unknown };
        }
        if runs_no_other_code(function) { Self::Llvm(LlvmIntrinsic::Other) } else { Self::Unknown }
    }

    /// Whether the collector runs during `call`, which is a call of this callee.
    pub(crate) fn collects(self, call: Call<'_>) -> Collects {
        use Intrinsic::*;
        match self {
            Self::Julia(GcAllocObj | GcAllocMemory | GcAllocBytes | Safepoint) => Collects::Surely,
            // Lowering leaves no call in the place of these, so no mark can make them safepoints.
            Self::Julia(PointerFromObjref | Typeof | GetPgcstack | GcLoaded | GcPreserveBegin | GcPreserveEnd)
            | Self::Julia(Blackbox | NewGcFrame | PushGcFrame | PopGcFrame | GetGcFrameSlot | QueueGcRoot) => {
                Collects::Never
            }
            Self::Julia(intrinsic) if intrinsic.is_write_barrier() => Collects::Never,
            _ if self.is_annotation() => Collects::Never,
            _ if is_marked_safepoint(call) || has_gc_transition(call) => Collects::Surely,
            // Whatever runs before the second return counts as part of the call.
            _ if self.returns_twice(call) => Collects::Maybe,
            Self::Leaf | Self::Llvm(_) => Collects::Never,
            _ if leaves_heap_alone(effects(call)) || is_leaf_call(call) => Collects::Never,
            _ => Collects::Maybe,
        }
    }

    /// Whether [`Callee::collects`] gives anything but `Never`. Most calls say so without a look at their marks.
    pub(crate) fn may_collect(self, call: Call<'_>) -> bool {
        let is_unrestricted = || !leaves_heap_alone(effects(call)) && !is_leaf_call(call);
        self == Self::Unknown && is_unrestricted() || self.collects(call) != Collects::Never
    }

    pub(crate) fn returns_twice(self, call: Call<'_>) -> bool {
        self == Self::Julia(Intrinsic::ExceptEnter) || call.attribute(Place::Function, Attr::ReturnsTwice).is_some()
    }

    /// Whether the call only says something of its arguments, which need not be alive.
    pub(crate) fn is_annotation(self) -> bool {
        use LlvmIntrinsic::{DbgAssign, DbgDeclare, DbgLabel, DbgValue, LifetimeEnd, LifetimeStart};
        matches!(self, Self::Llvm(DbgAssign | DbgDeclare | DbgLabel | DbgValue | LifetimeEnd | LifetimeStart))
    }
}

/// [`Callee::of`], remembered for each function.
#[derive(Default)]
pub(crate) struct Callees<'ir>(HandleMap<Function<'ir>, Callee>);

impl<'ir> Callees<'ir> {
    pub(crate) fn with_capacity(callees: usize) -> Self {
        Self(HandleMap::with_capacity_and_hasher(callees, Default::default()))
    }

    pub(crate) fn of(&mut self, call: Call<'ir>) -> Callee {
        let Some(function) = call.callee() else { return Callee::Unknown };
        *self.0.entry(function).or_insert_with(|| Callee::of_function(function))
    }
}

/// LLVM's own tables say so of most intrinsics. They leave out the traps, which do not return to run anything.
fn runs_no_other_code(intrinsic: Function<'_>) -> bool {
    let is_trap = intrinsic.is_named("llvm.debugtrap") || intrinsic.is_named("llvm.ubsantrap");
    intrinsic.has_attribute(Attr::NoCallback) || leaves_heap_alone(intrinsic.attributes().memory_effects()) || is_trap
}

/// A collection writes memory that the module cannot reach.
fn leaves_heap_alone(effects: MemoryEffects) -> bool {
    MemoryEffects::READ.contains(effects) || MemoryEffects::ARGUMENTS.contains(effects)
}

/// LLVM takes a call with any bundle that it does not know to access all memory.
fn effects(call: Call<'_>) -> MemoryEffects {
    if call.bundle_count() == 0 || call.bundles().any(|bundle| bundle.tag() != ROOTS) {
        return call.memory_effects();
    }
    let declared = call.callee().map_or(MemoryEffects::all(), |callee| callee.attributes().memory_effects());
    call.attributes().memory_effects() & declared
}

pub(crate) fn collects(call: Call<'_>) -> Collects {
    Callee::of(call).collects(call)
}

pub(crate) fn is_safepoint(inst: Inst<'_>) -> bool {
    inst.as_call().is_some_and(|call| Callee::of(call).may_collect(call))
}

/// Whether a call of `function` that says nothing of its own is a safepoint.
pub(crate) fn may_collect_when_called(function: Function<'_>) -> bool {
    let is_marked = function.string_attribute(SAFEPOINT).is_some();
    let is_unknown =
        Callee::of_function(function) == Callee::Unknown && !leaves_heap_alone(function.attributes().memory_effects());
    !function.name_starts_with("llvm.") && (is_marked || is_unknown)
}

pub(crate) fn returns_twice(call: Call<'_>) -> bool {
    Callee::of(call).returns_twice(call)
}

/// Whether `function` stands for something that lowering must replace.
pub(crate) fn is_intrinsic(function: Function<'_>) -> bool {
    function.is_declaration()
        && (function.name_starts_with("julia.")
            || function.name_starts_with("llvm.julia.")
            || function.is_named(OBJECT_AT)
            || function.is_named(COPY_WORD)
            || function.is_named_any(&RANGE_WRITES))
}

pub(crate) fn is_leaf(function: Function<'_>) -> bool {
    function.string_attribute(LEAF).is_some()
}

pub(crate) fn is_julias_leaf(function: Function<'_>) -> bool {
    function.is_named_any(&JULIAS_LEAVES)
}

fn is_leaf_call(call: Call<'_>) -> bool {
    call.attributes().get_string(Place::Function, LEAF).is_some()
}

pub(crate) fn has_gc_transition(call: Call<'_>) -> bool {
    call.bundle_count() > 0 && call.bundles().any(|bundle| bundle.tag() == GC_TRANSITION)
}

/// Whether `call` may collect although its memory effects, which speak of the program's memory alone, deny it.
pub(crate) fn is_marked_safepoint(call: Call<'_>) -> bool {
    call.string_attribute(Place::Function, SAFEPOINT).is_some()
}

/// Whether code for the module's target runs without a collector unless it asks for a GC stack, as GPUCompiler's does.
pub(crate) fn has_no_collector(cx: &PassContext<'_>) -> bool {
    const DEVICES: [&str; 6] = ["nvptx", "amdgcn", "r600", "spir", "air", "bpf"];
    let triple = cx.module().triple();
    cx.has(Behaviour::DEVICES_HAVE_NO_COLLECTOR) && DEVICES.iter().any(|device| triple.starts_with(device))
}

/// A thunk forwards arguments that it does not know, so it must stay as it is.
pub(crate) fn is_thunk(function: Function<'_>) -> bool {
    function.attributes().get_string(Place::Function, "thunk").is_some()
}

/// Whether the caller's stack frame is gone when `inst` runs: it is a `musttail` call, a `tail` call that its
/// convention guarantees, or a deoptimisation, which only a return may follow.
pub(crate) fn is_required_tail_call(inst: Inst<'_>) -> bool {
    let Some(call) = inst.as_call().filter(|_| inst.kind() == Kind::Call) else { return false };
    call.tail_kind() == TailKind::MustTail
        || has_tail_convention(call) && inst.next().is_some_and(|next| returns_result(next, call))
        || call.bundle_count() > 0 && call.target().name_starts_with("llvm.experimental.deoptimize")
}

/// Whether LLVM must turn `call` into a jump if nothing follows it but a return.
pub(crate) fn has_tail_convention(call: Call<'_>) -> bool {
    call.kind() == Kind::Call
        && call.tail_kind() == TailKind::Tail
        && TAIL_CONVENTIONS.contains(&call.calling_convention())
        && call.function().calling_convention() == call.calling_convention()
}

fn returns_result<'ir>(inst: Inst<'ir>, call: Call<'ir>) -> bool {
    inst.kind() == Kind::Ret && inst.try_operand(0).is_none_or(|result| result == call.value())
}
