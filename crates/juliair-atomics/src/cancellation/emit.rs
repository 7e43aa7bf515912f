//! The code that opens and closes a reset region.
//!
//! A signal handler on this thread reads what it writes, so the stores are volatile and the
//! fences are against this thread alone.

use juliair_core::dialect::{Behaviour, Fact};
use juliair_core::ir::{Attr, Builder, Function, Inst, IntPredicate, Kind, Module, Ordering, Value};
use juliair_core::julia::SafepointPoll;
use juliair_core::{Error, PassContext};

use crate::setjmp::{Buffer, Setjmp};

/// The facts that closing a region needs.
pub(super) struct TaskLayout {
    gc_stack: i64,
    reset_context: i64,
}

impl TaskLayout {
    pub(super) fn new(cx: &PassContext<'_>) -> Result<Self, Error> {
        Ok(Self { gc_stack: cx.integer_fact(Fact::TaskGcstack)?, reset_context: cx.integer_fact(Fact::TaskResetCtx)? })
    }

    /// Computes the task's address at `at`, where `gc_stack` is known.
    pub(super) fn locate<'ir>(&self, cx: &PassContext<'ir>, at: Builder<'ir>, gc_stack: Value<'ir>) -> Task<'ir> {
        let address = field(at, gc_stack, -self.gc_stack, "current_task");
        let closes_with_release = cx.has(Behaviour::RESET_REGIONS_CLOSE_WITH_RELEASE);
        Task {
            module: cx.module(),
            gc_stack,
            address,
            published: field(at, address, self.reset_context, "reset_ctx_ptr"),
            closing: if closes_with_release { Ordering::Release } else { Ordering::Monotonic },
        }
    }
}

/// The current task, within one function.
#[derive(Clone, Copy)]
pub(super) struct Task<'ir> {
    module: Module<'ir>,
    gc_stack: Value<'ir>,
    address: Value<'ir>,
    /// The field that holds the open region's buffer, or null.
    published: Value<'ir>,
    closing: Ordering,
}

impl<'ir> Task<'ir> {
    /// Closes any region. What follows may still be moved before this.
    pub(super) fn close(self, at: Builder<'ir>) {
        self.record(at, self.module.pointer_type(0).null(), self.published, self.closing);
    }

    /// Closes any region before anything that follows.
    pub(super) fn close_and_fence(self, at: Builder<'ir>) {
        self.close(at);
        at.fence(Ordering::SequentiallyConsistent, true);
    }

    fn record(self, at: Builder<'ir>, value: Value<'ir>, address: Value<'ir>, ordering: Ordering) {
        let store = at.store(value, address, self.module.pointer_size(0).into());
        store.set_volatile(true);
        store.set_ordering(ordering);
        store.set_metadata(self.module.metadata_kind("julia.reset_safe"), Some(self.module.metadata_node(&[])));
    }

    fn load(self, at: Builder<'ir>, address: Value<'ir>, name: &str) -> Inst<'ir> {
        let load = at.load(self.module.pointer_type(0), address, self.module.pointer_size(0).into());
        load.set_name(name);
        load
    }
}

/// What lowering a cancellation point needs beyond a [`TaskLayout`].
pub(super) struct PointLayout<'ir> {
    thread_state: i64,
    poll: SafepointPoll<'ir>,
    /// Absent under ThreadSanitizer, which would turn a region's own stores into runtime calls.
    context: Option<ContextLayout<'ir>>,
}

struct ContextLayout<'ir> {
    task_handler: i64,
    size: i64,
    alignment: i64,
    gc_stack: i64,
    handler: i64,
    machine_state: i64,
    setjmp: Setjmp<'ir>,
}

impl<'ir> PointLayout<'ir> {
    pub(super) fn new(cx: &PassContext<'ir>, function: Function<'ir>) -> Result<Self, Error> {
        let context = || {
            Ok::<_, Error>(ContextLayout {
                task_handler: cx.integer_fact(Fact::TaskEh)?,
                size: cx.integer_fact(Fact::ResetCtxSize)?,
                alignment: cx.integer_fact(Fact::ResetCtxAlign)?,
                gc_stack: cx.integer_fact(Fact::ResetCtxGcstack)?,
                handler: cx.integer_fact(Fact::ResetCtxEh)?,
                machine_state: cx.integer_fact(Fact::ResetCtxMctx)?,
                setjmp: Setjmp::new(cx, None)?,
            })
        };
        Ok(Self {
            thread_state: cx.integer_fact(Fact::TaskPtls)?,
            poll: SafepointPoll::intrinsic(cx)?,
            context: (!function.has_attribute(Attr::SanitizeThread)).then(context).transpose()?,
        })
    }

    /// Computes the addresses that all points share, just after those of `task`.
    pub(super) fn locate(self, at: Builder<'ir>, task: Task<'ir>) -> Points<'ir> {
        let thread_field = field(at, task.address, self.thread_state, "ptls_field_ptr");
        let context =
            self.context.map(|context| (field(at, task.address, context.task_handler, "eh_field_ptr"), context));
        Points { task, thread_field, poll: self.poll, context }
    }
}

/// Lowers the cancellation points of one function.
pub(super) struct Points<'ir> {
    task: Task<'ir>,
    thread_field: Value<'ir>,
    poll: SafepointPoll<'ir>,
    /// The task's field for its exception handler, and where that is saved.
    context: Option<(Value<'ir>, ContextLayout<'ir>)>,
}

impl<'ir> Points<'ir> {
    /// Replaces `points`, which are in layout order.
    pub(super) fn lower(self, cx: &PassContext<'ir>, points: &[Inst<'ir>]) {
        let task = self.task;
        let poll = |at| self.poll.emit(at, task.load(at, self.thread_field, "ptls").value());
        let Some((handler_field, context)) = self.context else {
            for &point in points {
                poll(Builder::before(point));
                point.replace_uses_with(point.ty().null());
                cx.erase(point);
            }
            return;
        };
        let entry = points[0].function().entry().expect("the function has a body");
        let buffer = Buffer::new(Builder::at_start(entry), context.size, context.alignment);
        buffer.alloca.set_name("cancel_ucontext");
        points[0].hoist_static_allocas();

        // Splitting moves the rest of a block, so going backwards moves each instruction once.
        for &point in points.iter().rev() {
            let head = point.block();
            let rest = point.split_block("cancel_pt_cont");
            let establish = head.function().add_block("cancel_establish", Some(rest));

            // Every delivery throws, so an earlier point of this frame serves as well as this one.
            let onward = head.terminator();
            let at = Builder::before(onward).with_location(point.location());
            let published = task.load(at, task.published, "reset_ctx_prev");
            published.set_volatile(true);
            published.set_ordering(Ordering::Monotonic);
            at.branch_if(
                at.icmp(IntPredicate::Eq, published.value(), buffer.address).named("region_live"),
                rest,
                establish,
            );
            cx.erase(onward);

            let at = Builder::at_end(establish).with_location(point.location());
            task.close_and_fence(at);
            poll(at);
            let status = context.fill(at, task, handler_field, buffer.address);
            task.record(at, buffer.address, task.published, Ordering::Release);
            let status = at.resize_unsigned(status, point.ty());
            at.branch(rest);

            if point.is_used() {
                let result = Builder::before(point).phi(point.ty());
                result.add_incoming(point.ty().null(), head);
                result.add_incoming(status, establish);
                result.take_name(point.value());
                point.replace_uses_with(result.value());
            }
            cx.erase(point);
        }
    }
}

impl<'ir> ContextLayout<'ir> {
    /// Saves what a delivery restores, and returns the result of `setjmp`.
    fn fill(&self, at: Builder<'ir>, task: Task<'ir>, handler_field: Value<'ir>, buffer: Value<'ir>) -> Value<'ir> {
        // The first word tells the runtime how deep in the stack the region is.
        task.record(at, at.cast(Kind::PtrToInt, buffer, task.module.size_type()), buffer, Ordering::Monotonic);
        let saves = [
            (task.gc_stack, "saved_gcstack", self.gc_stack, "cancel_gcstack_slot"),
            (handler_field, "saved_eh", self.handler, "cancel_eh_slot"),
        ];
        for (source, name, offset, slot_name) in saves {
            let saved = task.load(at, source, name);
            task.record(at, saved.value(), field(at, buffer, offset, slot_name), Ordering::NotAtomic);
        }
        self.setjmp.emit(at, field(at, buffer, self.machine_state, "cancel_mctx"))
    }
}

fn field<'ir>(at: Builder<'ir>, base: Value<'ir>, offset: i64, name: &str) -> Value<'ir> {
    let module = at.module();
    at.gep(module.int_type(8), base, &[module.size_type().constant(offset)]).named(name)
}
