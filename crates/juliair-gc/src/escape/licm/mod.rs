//! Moving the collector's operations out of loops.
//!
//! A loop's calls are handled in reverse postorder, so that what one call's move makes invariant
//! helps the next.

mod allocations;
mod barriers;
mod invariance;
mod preserves;

use juliair_core::analysis::Loop;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, HandleSet, Inst, List};
use juliair_core::transform::LoopEditor;
use juliair_core::{Changed, Error, LoopPass, Options, Pass, PassContext, PassInfo, RemarkKind};

use super::allocation::Allocation;

const REMARKS: &std::ffi::CStr = c"julia-licm";

/// Each loop is searched with all that it holds, so one that holds more levels of loops than this is left alone.
const MOST_LEVELS: usize = 32;

const MOVABLE: [Intrinsic; 7] = [
    Intrinsic::GcAllocObj,
    Intrinsic::GcPreserveBegin,
    Intrinsic::GcPreserveEnd,
    Intrinsic::WriteBarrier,
    Intrinsic::ObjectWriteBarrier,
    Intrinsic::FieldWriteBarrier,
    Intrinsic::LoadedFieldWriteBarrier,
];

/// Moves preserve regions, write barriers and allocations out of loops, and keeps MemorySSA valid
/// (`jl-licm`, Julia's `JuliaLICM`). The dialect's `gc_barrier` policy limits which barriers move.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{Licm, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "
///     declare token @llvm.julia.gc_preserve_begin(...)
///     declare void @llvm.julia.gc_preserve_end(token)
///     declare i1 @poll()
///     define void @wait(ptr addrspace(10) %buffer) {
///     top:
///       br label %again
///     again:
///       %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %buffer)
///       %ready = call i1 @poll()
///       call void @llvm.julia.gc_preserve_end(token %region)
///       br i1 %ready, label %done, label %again
///     done:
///       ret void
///     }", "example")?;
/// let report = PassManager::new(&Runtime::julia("1.12")?).add(Licm::default()).run(&module)?;
/// assert_eq!(report.pass("jl-licm").unwrap().counter("preserve regions hoisted"), 1);
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Licm {}

impl Pass for Licm {
    const INFO: PassInfo =
        PassInfo::new("jl-licm", "Move preserve regions, write barriers and allocations out of loops")
            .with_alias("JuliaLICM")
            .with_class_name("JuliaLICMPass")
            .preserving_memory_ssa();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl LoopPass for Licm {
    fn run<'ir>(&self, the_loop: Loop<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let callees: List<_> = MOVABLE.iter().filter_map(|&intrinsic| cx.module().intrinsic(intrinsic)).collect();
        if callees.is_empty() || nests_deeper(the_loop, MOST_LEVELS) {
            return Ok(Changed::Nothing);
        }
        let calls = cx.loops(the_loop.function()).calls_to(the_loop, &callees);
        let Some(preheader) = calls.first().and_then(|_| the_loop.preheader()) else { return Ok(Changed::Nothing) };
        let calls: List<_> = calls.into_iter().filter_map(|call| Some((call, call.intrinsic()?))).collect();
        // An error would come after other loops have changed, so a wrong call is left for lowering to report.
        if calls.iter().any(|&(call, intrinsic)| call.check_intrinsic(intrinsic).is_err()) {
            return Ok(Changed::Nothing);
        }

        let mut hoister = Hoister {
            the_loop,
            cx,
            editor: LoopEditor::new(cx),
            before_loop: preheader.terminator(),
            varying: HandleSet::default(),
            has_safepoint: None,
            returns_twice: None,
            exits: None,
            regions: preserves::Regions::new(calls.len()),
            changed: false,
        };
        let object_barrier = hoister.declare_object_barrier(&calls);
        for (call, intrinsic) in calls {
            match intrinsic {
                Intrinsic::GcAllocObj => hoister.hoist_allocation(Allocation { call, is_memory: false }),
                Intrinsic::GcPreserveBegin => hoister.hoist_region(call),
                Intrinsic::GcPreserveEnd => hoister.sink_end(call),
                barrier => hoister.hoist_barrier(call, barrier, object_barrier.as_ref()),
            }
        }
        Ok(Changed::instructions_if(hoister.changed))
    }
}

fn nests_deeper(the_loop: Loop<'_>, levels: usize) -> bool {
    the_loop.children().into_iter().any(|child| levels == 0 || nests_deeper(child, levels - 1))
}

/// The state of the work on one loop.
struct Hoister<'a, 'ir> {
    the_loop: Loop<'ir>,
    cx: &'a PassContext<'ir>,
    editor: LoopEditor<'a, 'ir>,
    /// The preheader's terminator.
    before_loop: Inst<'ir>,
    /// Instructions that were found to be computable only in the loop.
    varying: HandleSet<Inst<'ir>>,
    has_safepoint: Option<bool>,
    /// Whether any call in the loop does.
    returns_twice: Option<bool>,
    exits: Option<invariance::Exits<'ir>>,
    regions: preserves::Regions<'ir>,
    changed: bool,
}

impl<'ir> Hoister<'_, 'ir> {
    /// Counts a move, and emits Julia's remark for it.
    fn report(&mut self, counter: &'static str, name: &str, text: &'static str, key: &'static str, call: Call<'ir>) {
        self.changed = true;
        self.cx.count(counter, 1);
        self.cx.remark(RemarkKind::Passed, REMARKS, name, call.inst(), |remark| {
            remark.text(text).value(key, call.value())
        });
    }
}
