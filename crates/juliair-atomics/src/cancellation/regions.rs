//! Where a reset region may be open, and what must be done about each instruction there.
//!
//! While a region is open, the runtime may jump back to its cancellation point between any two
//! instructions. So it is closed before whatever cannot be abandoned half done.

use juliair_core::dialect::{Fact, FactValue, Intrinsic, MEMORY_DATA_OFFSET};
use juliair_core::ir::{
    Attr, Block, Call, Function, HandleSet, Inst, Kind, LlvmIntrinsic, MemoryEffects, MetadataKind, Place, TailKind,
};
use juliair_core::{Error, PassContext};

/// What the lowering does at one instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edit {
    /// It is a cancellation point, and opens a region.
    Open,
    /// The region is closed before it, with a fence.
    Close,
    /// The region is closed before it, because the frame that holds the buffer goes away.
    Leave,
    /// It may run in a region, and must use the runtime's reset-safe functions.
    Mark,
}

/// What an instruction means for an open region.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Point,
    /// An access that tears a region of this function, but that a caller's region allows for.
    Access,
    /// A call that tears any region.
    Call,
    /// An allocation or barrier, of which the runtime has a reset-safe variant.
    Guarded,
    Exit,
}

/// The edits of `function` in layout order. If it `inherits_region`, its caller's may be open.
pub(super) fn plan<'ir>(
    cx: &PassContext<'ir>,
    function: Function<'ir>,
    inherits_region: bool,
) -> Result<Vec<(Inst<'ir>, Edit)>, Error> {
    let reset_safe = cx.module().metadata_kind("julia.reset_safe");
    let mut roles = Vec::new();
    for inst in function.instructions() {
        roles.extend(role(cx, inst, reset_safe)?.map(|role| (inst, role)));
    }
    let by_block =
        || roles.chunk_by(|(first, _), (second, _)| first.block() == second.block()).map(|run| (run[0].0.block(), run));

    let with_points = by_block().filter(|(_, run)| run.iter().any(|&(_, role)| role == Role::Point));
    let after_point = flood(with_points.flat_map(|(block, _)| block.successors()), |_| true);
    let mut edits = Vec::new();
    for (block, run) in by_block() {
        let mut is_after_point = after_point.contains(&block);
        for &(inst, role) in run {
            is_after_point |= role == Role::Point;
            edits.extend(match role {
                Role::Point => Some((inst, Edit::Open)),
                Role::Access => is_after_point.then_some((inst, Edit::Close)),
                Role::Call => (is_after_point || inherits_region).then_some((inst, Edit::Close)),
                Role::Guarded => Some((inst, Edit::Mark)),
                Role::Exit => is_after_point.then(|| (start_of_exit(inst), Edit::Leave)),
            });
        }
    }
    keep_marks_in_open_regions(&mut edits, function.entry().filter(|_| inherits_region));
    Ok(edits)
}

fn keep_marks_in_open_regions<'ir>(edits: &mut Vec<(Inst<'ir>, Edit)>, open_entry: Option<Block<'ir>>) {
    let mut deciding = HandleSet::default();
    let mut starts = Vec::from_iter(open_entry);
    for &(inst, edit) in edits.iter().rev().filter(|(_, edit)| *edit != Edit::Mark) {
        if deciding.insert(inst.block()) && edit == Edit::Open {
            starts.extend(inst.block().successors());
        }
    }
    let open_on_entry = flood(starts, |block| !deciding.contains(&block));
    let (mut block, mut is_open) = (None, false);
    edits.retain(|&(inst, edit)| {
        if block.replace(inst.block()) != Some(inst.block()) {
            is_open = open_on_entry.contains(&inst.block());
        }
        if edit != Edit::Mark {
            is_open = edit == Edit::Open;
        }
        edit != Edit::Mark || is_open
    });
}

/// `starts`, and the blocks that they reach through blocks that `passes_on` accepts.
fn flood<'ir>(
    starts: impl IntoIterator<Item = Block<'ir>>,
    passes_on: impl Fn(Block<'ir>) -> bool,
) -> HandleSet<Block<'ir>> {
    let mut reached = HandleSet::default();
    let mut pending = Vec::from_iter(starts);
    while let Some(block) = pending.pop() {
        if reached.insert(block) && passes_on(block) {
            pending.extend(block.successors());
        }
    }
    reached
}

fn role<'ir>(cx: &PassContext<'ir>, inst: Inst<'ir>, reset_safe: MetadataKind) -> Result<Option<Role>, Error> {
    let unless_safe = |role| inst.metadata(reset_safe).is_none().then_some(role);
    let Some(call) = inst.as_call() else {
        return Ok(match inst.kind() {
            Kind::Store | Kind::AtomicRmw | Kind::CmpXchg | Kind::VaArg => unless_safe(Role::Access),
            Kind::Load if inst.is_volatile() => unless_safe(Role::Access),
            Kind::Ret | Kind::Resume => Some(Role::Exit),
            Kind::CleanupRet if inst.block().successors().is_empty() => Some(Role::Exit),
            Kind::OtherInstruction if inst.has_side_effects() => unless_safe(Role::Call),
            _ => None,
        });
    };
    let Some(callee) = call.callee() else { return Ok(unless_safe(Role::Call)) };
    if let Some(intrinsic) = callee.llvm_intrinsic() {
        return Ok(llvm_intrinsic_role(call, intrinsic).and_then(unless_safe));
    }
    use Intrinsic::*;
    Ok(match callee.intrinsic() {
        Some(CancellationPoint) => Some(Role::Point),
        Some(
            GetPgcstack | GetPgcstackOrNew | Safepoint | PointerFromObjref | GcLoaded | GcPreserveBegin | GcPreserveEnd,
        ) => None,
        Some(GcAllocObj | GcAllocBytes | QueueGcRoot) => Some(Role::Guarded),
        Some(barrier) if barrier.is_write_barrier() => Some(Role::Guarded),
        Some(GcAllocMemory) => Some(if is_inline_memory(cx, call)? { Role::Guarded } else { Role::Call }),
        // The mark describes the source's statement, not the runtime's code that carries it out.
        Some(Call | Call2 | Call3) => Some(Role::Call),
        _ if call.attribute(Place::Function, Attr::ReturnsTwice).is_some() && is_setjmp(cx, callee) => None,
        _ if callee.name_starts_with("jl_") || callee.name_starts_with("ijl_") => Some(Role::Call),
        _ => unless_safe(Role::Call),
    })
}

/// Whether `callee` is the runtime's `setjmp` or the C library's, which only fill their buffer.
fn is_setjmp<'ir>(cx: &PassContext<'ir>, callee: Function<'ir>) -> bool {
    let of_runtime = cx.runtime().known_fact(Fact::Setjmp, cx.module().triple());
    matches!(of_runtime, Some(FactValue::Text(name)) if callee.is_named(name))
        || ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"].iter().any(|name| callee.is_named(name))
}

fn llvm_intrinsic_role(call: Call<'_>, intrinsic: LlvmIntrinsic) -> Option<Role> {
    use LlvmIntrinsic::*;
    let writes = call.memory_effects() - MemoryEffects::READ;
    // These claim to write only so that LLVM keeps them in place.
    let is_hint =
        matches!(intrinsic, LifetimeStart | LifetimeEnd | Assume) || call.target().name_starts_with("llvm.prefetch");
    if is_hint || writes.is_empty() {
        None
    } else if writes == MemoryEffects::WRITE_ARGUMENTS {
        Some(Role::Access)
    } else {
        Some(Role::Call)
    }
}

/// Whether a `Memory` will lie in one pool object, after its length and data pointer.
fn is_inline_memory<'ir>(cx: &PassContext<'ir>, call: Call<'ir>) -> Result<bool, Error> {
    let Some(bytes) = call.arguments().nth(1).and_then(|bytes| bytes.as_u64()?.checked_add(MEMORY_DATA_OFFSET)) else {
        return Ok(false);
    };
    Ok(cx.pool_class(bytes).map_err(|error| error.at(call.value()))?.is_some())
}

/// `exit`, or the `musttail` call that nothing but a cast may part from it.
fn start_of_exit(exit: Inst<'_>) -> Inst<'_> {
    let mut before = std::iter::successors(exit.previous(), |inst| inst.previous()).take(2);
    before.find(|inst| inst.as_call().is_some_and(|call| call.tail_kind() == TailKind::MustTail)).unwrap_or(exit)
}
