//! The pass that lowers what root placement leaves: frames, allocations, barriers and polls.

use crate::contract::barriers::Barrier;
use juliair_core::dialect::{Behaviour, Intrinsic, address_space};
use juliair_core::ir::{Builder, Call, Function, MetadataKind, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Changed, Error, ErrorKind, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use super::allocator::{AllocatorCall, Allocators, admit_writes_to_task, hides_collector_reads, let_collector_read};
use super::barrier::{declare_queue, expand_barriers};
use super::callees::{CheckedSignature, RecentCallees};
use super::frame::{FrameEmitter, root_count};

/// Lowers GC frames, allocations, root queuing and polls to code for Julia's runtime, and from
/// Julia 1.14 on write barriers too. It runs after root placement.
///
/// In pipeline text it is `jl-final-lower-gc` or `FinalLowerGC`.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{FinalLowerGc, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     target triple = "x86_64-unknown-linux-gnu"
///     declare ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64)
///     define ptr addrspace(10) @make(ptr %thread, i64 %tag) {
///       %object = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 8, i64 %tag)
///       ret ptr addrspace(10) %object
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(FinalLowerGc::default()).run(&module)?;
/// assert!(module.to_string().contains("@ijl_gc_small_alloc(ptr %thread, i32 360, i32 16, i64 %tag)"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct FinalLowerGc {
    object_sizes: bool,
}

impl FinalLowerGc {
    /// Leaves the tag out of the sizes that the allocators get, for a fork of Julia that adds it
    /// itself. Julia's own allocators take the size of the cell, and of a big object with its tag.
    #[must_use]
    pub fn with_object_sizes(self, object_sizes: bool) -> Self {
        Self { object_sizes }
    }
}

impl Pass for FinalLowerGc {
    const INFO: PassInfo = PassInfo::new("jl-final-lower-gc", "Lower GC frames and allocations to runtime calls")
        .with_alias("FinalLowerGC")
        .with_class_name("FinalLowerGCPass")
        .with_options(&[OptionSpec::flag("object-sizes", "the allocators take sizes without the tag, as a fork's do")])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { object_sizes: options.flag("object-sizes").unwrap_or(false) })
    }
}

impl FunctionPass for FinalLowerGc {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let (mut plan, calls) = (Plan::new(function, cx, self.object_sizes), function.calls_made());
        plan.steps.reserve(calls.size_hint().0);
        let mut callees = RecentCallees::default();
        for (call, callee) in calls {
            match callees.intrinsic_of(callee) {
                Some((intrinsic, checked)) => plan.add_intrinsic(cx, call, intrinsic, checked)?,
                None if hides_collector_reads(call) => plan.steps.push((call, Step::LetCollectorRead(callee))),
                None => {}
            }
        }
        Ok(plan.apply(cx))
    }
}

/// What to do with one call.
#[derive(Clone, Copy)]
enum Step<'ir> {
    NewFrame { roots: u32 },
    PushFrame { roots: u32, gc_stack: Value<'ir> },
    PopFrame { gc_stack: Value<'ir> },
    FrameSlot,
    Allocate(AllocatorCall),
    QueueRoot,
    Poll,
    LetCollectorRead(Function<'ir>),
}

struct Plan<'ir> {
    steps: Vec<(Call<'ir>, Step<'ir>)>,
    barriers: Vec<(Call<'ir>, Intrinsic)>,
    /// The GC stack, once the scan has passed its definition.
    gc_stack: Option<Value<'ir>>,
    allocators: Allocators<'ir>,
    /// The function that queues a root, and its variant for reset regions.
    queues: [Option<Declaration<'ir>>; 2],
    reset_region: Option<MetadataKind>,
}

impl<'ir> Plan<'ir> {
    fn new(function: Function<'ir>, cx: &PassContext<'ir>, object_sizes: bool) -> Self {
        Self {
            steps: Vec::new(),
            barriers: Vec::new(),
            gc_stack: function.gc_stack_parameter(cx),
            allocators: Allocators::new(cx, object_sizes),
            queues: [None, None],
            reset_region: cx.has(Behaviour::HAS_RESET_REGIONS).then(|| cx.module().metadata_kind("julia.reset_region")),
        }
    }

    fn add_intrinsic(
        &mut self,
        cx: &PassContext<'ir>,
        call: Call<'ir>,
        intrinsic: Intrinsic,
        checked: &mut CheckedSignature<'ir>,
    ) -> Result<(), Error> {
        let mut check = || checked.check(call, intrinsic);
        let step = match intrinsic {
            Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew => {
                if self.gc_stack.is_none() && call.function().entry() == Some(call.block()) {
                    check()?;
                    self.gc_stack = Some(call.value());
                }
                return Ok(());
            }
            barrier if barrier.is_write_barrier() && cx.has(Behaviour::BARRIERS_LOWERED_FINALLY) => {
                check()?;
                self.barriers.push((call, barrier));
                return self.declare_queue_for(cx, call);
            }
            Intrinsic::NewGcFrame => {
                check()?;
                Step::NewFrame { roots: root_count(call, 0)? }
            }
            Intrinsic::PushGcFrame => {
                check()?;
                Step::PushFrame { roots: root_count(call, 1)?, gc_stack: self.gc_stack_at(call)? }
            }
            Intrinsic::PopGcFrame => {
                check()?;
                Step::PopFrame { gc_stack: self.gc_stack_at(call)? }
            }
            Intrinsic::GetGcFrameSlot => check().map(|()| Step::FrameSlot)?,
            Intrinsic::Safepoint => check().map(|()| Step::Poll)?,
            Intrinsic::GcAllocBytes => {
                check()?;
                Step::Allocate(self.allocators.plan(cx, call, self.is_in_reset_region(call))?)
            }
            Intrinsic::QueueGcRoot => {
                check()?;
                self.declare_queue_for(cx, call)?;
                Step::QueueRoot
            }
            _ => return Ok(()),
        };
        self.steps.push((call, step));
        Ok(())
    }

    fn gc_stack_at(&self, call: Call<'ir>) -> Result<Value<'ir>, Error> {
        self.gc_stack.ok_or_else(|| {
            Error::new(ErrorKind::Intrinsic, "a GC frame is pushed or popped where the task's GC stack is not known")
                .at(call.value())
                .with_remedy("call `julia.get_pgcstack` in the entry block, before the frame is pushed")
        })
    }

    fn is_in_reset_region(&self, call: Call<'ir>) -> bool {
        self.reset_region.is_some_and(|kind| call.metadata(kind).is_some())
    }

    fn declare_queue_for(&mut self, cx: &PassContext<'ir>, call: Call<'ir>) -> Result<(), Error> {
        let is_reset_safe = self.is_in_reset_region(call);
        let queue = &mut self.queues[usize::from(is_reset_safe)];
        if queue.is_none() {
            let name = if is_reset_safe { "ijl_gc_queue_root_reset_safe" } else { "ijl_gc_queue_root" };
            *queue = Some(declare_queue(cx.module(), name)?);
        }
        Ok(())
    }

    fn queue_for(&self, call: Call<'ir>) -> Function<'ir> {
        let is_reset_safe = self.is_in_reset_region(call);
        let queue = self.queues[usize::from(is_reset_safe)].as_ref().expect("the queue was planned").get();
        if is_reset_safe {
            admit_writes_to_task(queue);
        }
        queue
    }

    fn apply(mut self, cx: &PassContext<'ir>) -> Changed {
        if self.steps.is_empty() && self.barriers.is_empty() {
            return Changed::Nothing;
        }
        let frames = std::cell::LazyCell::new(|| FrameEmitter::new(cx));
        for &(call, step) in &self.steps {
            let replacement = match step {
                Step::LetCollectorRead(callee) => {
                    let_collector_read(call, callee);
                    continue;
                }
                Step::NewFrame { roots } => Some(frames.create(call, roots)),
                Step::FrameSlot => Some(frames.slot(call)),
                Step::Allocate(allocation) => Some(self.allocators.emit(call, allocation)),
                Step::PushFrame { roots, gc_stack } => {
                    frames.push(call, roots, gc_stack);
                    None
                }
                Step::PopFrame { gc_stack } => {
                    frames.pop(call, gc_stack);
                    None
                }
                Step::QueueRoot => {
                    let at = Builder::before(call.inst());
                    let parent = at.to_address_space(call.operand(0), address_space::TRACKED);
                    at.call(self.queue_for(call), &[parent]).copy_metadata(call.inst());
                    None
                }
                Step::Poll => {
                    Builder::before(call.inst()).load(cx.module().size_type(), call.operand(0), 0).set_volatile(true);
                    None
                }
            };
            if let Some(replacement) = replacement {
                if replacement.kind().is_instruction() {
                    replacement.take_name(call.value());
                }
                call.replace_uses_with(replacement);
            }
            cx.erase(call.inst());
        }
        let count = |is_counted: fn(&Step<'ir>) -> bool| self.steps.iter().filter(|(_, step)| is_counted(step)).count();
        cx.count("frames lowered", count(|step| matches!(step, Step::NewFrame { .. })));
        cx.count("allocations lowered", count(|step| matches!(step, Step::Allocate(_))));
        cx.count("barriers expanded", self.barriers.len());

        // Barriers are read only now, because their operands may be among the calls replaced above.
        let barriers: Vec<_> = self.barriers.iter().map(|&(call, intrinsic)| Barrier::of(call, intrinsic)).collect();
        if expand_barriers(cx, &barriers, |barrier| self.queue_for(barrier.call)) {
            Changed::ControlFlow
        } else {
            Changed::Instructions
        }
    }
}
