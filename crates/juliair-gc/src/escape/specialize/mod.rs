//! Keeping objects out of the heap across calls, with specialised copies of the callees.
//!
//! Nothing here removes an allocation. `arguments` moves one down into the callee that uses it, and `results` up into the
//! caller that unpacks it, where sinking then sees all its uses. A worker is kept only if sinking has succeeded in it.

mod arguments;
mod blueprint;
mod body;
mod either;
mod inline;
mod known;
mod results;
mod root_arrays;
mod shape;
mod uses;
mod workers;

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Call, Function, HandleMap, Inst, List, Module, Value};
use juliair_core::{Changed, Error, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo, RemarkKind};

use self::arguments::WriteBack;
use self::blueprint::Blueprint;
use self::body::{is_open, is_ordinary};
use self::shape::ReplyMemory;
use self::workers::{Request, Workers, call_of};
use super::alloc_opt::sink_all;
use super::allocation::Allocation;
use super::budget::Budget;
use super::order::Order;
use super::summaries::{CallOrder, Summaries};
use crate::contract::calls::is_required_tail_call;
use crate::contract::references::is_reference;

const REMARKS: &std::ffi::CStr = c"specialize";

/// By how many per cent a module may grow, unless an option says.
const JULIAS_GROWTH: u32 = 4;
const CUSTOM_GROWTH: u32 = 50;
/// Any module may grow by this many instructions.
const LEAST_GROWTH: usize = 32_000;
/// One object is not worth more instructions than this.
const MOST_INSTRUCTIONS: usize = 4_000;
/// Each round frees the objects that those of the last one held.
const MOST_ROUNDS: usize = 8;
const STEPS_PER_INSTRUCTION: usize = 16;

/// Passes and returns new objects as their fields, to copies of the callees, so that they need not be allocated
/// (`jl-specialize`). Julia has no such pass.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{PassManager, Runtime, Specialize};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "
///     declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
///     define i64 @unbox(ptr addrspace(10) %box) noinline {
///       %x = load i64, ptr addrspace(10) %box
///       ret i64 %x
///     }
///     define i64 @round_trip(i64 %x) {
///       %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) null)
///       store i64 %x, ptr addrspace(10) %box
///       %y = call i64 @unbox(ptr addrspace(10) %box)
///       ret i64 %y
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(Specialize::default()).run(&module)?;
/// assert!(!module.to_string().contains("call ptr addrspace(10) @julia.gc_alloc_obj"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Specialize {
    growth: Option<u32>,
}

impl Specialize {
    /// Sets by how many per cent the copies may enlarge the module. By default that is 4 for Julia and 50 for a collector of
    /// your own, or 32,000 instructions if that is more.
    #[must_use]
    pub fn with_growth(self, percent: u32) -> Self {
        Self { growth: Some(percent) }
    }
}

impl Pass for Specialize {
    const INFO: PassInfo = PassInfo::new("jl-specialize", "Pass and return new objects as their fields")
        .with_options(&[OptionSpec::integer("growth", "by how many per cent the module may grow")
            .validated("an integer from 0 to 65535", |text| text.parse::<u16>().is_ok())]);

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { growth: options.integer("growth").and_then(|percent| percent.try_into().ok()) })
    }
}

impl ModulePass for Specialize {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let collector = cx.runtime().collector();
        let allocator = module.intrinsic(Intrinsic::GcAllocObj).filter(|allocator| allocator.is_used());
        // A new object is filled without barriers.
        if allocator.is_none() || collector.is_some_and(|it| it.barrier().sees_every_store()) {
            return Ok(Changed::Nothing);
        }
        let order = CallOrder::of(module);
        if !order.has_calls() {
            return Ok(Changed::Nothing);
        }
        // Only these can fail.
        order.functions.iter().try_for_each(|&function| Allocation::all_in(function, cx).map(drop))?;
        let summaries = Summaries::infer_in(&order, cx)?;

        let size: usize = order.functions.iter().map(|function| function.instruction_count() as usize).sum();
        let percent = self.growth.unwrap_or(if collector.is_some() { CUSTOM_GROWTH } else { JULIAS_GROWTH });
        let growth = (size * percent as usize / 100).max(if self.growth.is_none() { LEAST_GROWTH } else { 0 });
        let mut specializer = Specializer {
            cx,
            summaries,
            workers: Workers::new(growth),
            steps: Budget::new(STEPS_PER_INSTRUCTION * (size + growth)),
            order: Order::default(),
            reply_memory: ReplyMemory::default(),
            replies: HandleMap::default(),
            write_backs: Vec::new(),
        };
        order.functions.into_iter().try_for_each(|function| specializer.improve_with_workers(function))?;
        specializer.workers.erase_unused(0, cx);
        cx.count("workers", specializer.workers.made.len());
        cx.count("instructions copied", specializer.workers.made.iter().map(|made| made.2).sum());
        Ok(Changed::ControlFlow)
    }
}

struct Specializer<'a, 'ir> {
    cx: &'a PassContext<'ir>,
    summaries: Summaries<'ir>,
    workers: Workers<'ir>,
    /// Pays for all searching and copying, also of what is thrown away.
    steps: Budget,
    order: Order<'ir>,
    reply_memory: ReplyMemory<'ir>,
    /// The references that a worker's call has replied with, for a new object.
    replies: HandleMap<Call<'ir>, List<Value<'ir>>>,
    write_backs: Vec<WriteBack<'ir>>,
}

impl<'ir> Specializer<'_, 'ir> {
    /// In a worker, calls have become direct, and objects have come out of others.
    fn improve_with_workers(&mut self, function: Function<'ir>) -> Result<(), Error> {
        let first = self.workers.made.len();
        self.improve(function)?;
        self.workers.erase_unused(first, self.cx);
        let mut next = first;
        while let Some(&(worker, ..)) = self.workers.made.get(next) {
            let newer = self.workers.made.len();
            self.improve(worker)?;
            self.workers.erase_unused(newer, self.cx);
            next += 1;
        }
        self.workers.erase_unused(first, self.cx);
        Ok(())
    }

    fn improve(&mut self, function: Function<'ir>) -> Result<(), Error> {
        if !is_open(function, self.cx) || !self.forward_arguments(function) {
            return Ok(());
        }
        self.sink(function)?;
        for _ in 0..MOST_ROUNDS {
            let has_changed =
                self.receive_fields(function)? | self.unpack_root_arrays(function) | self.pass_fields(function)?;
            if !has_changed {
                break;
            }
            self.sink(function)?;
        }
        self.inline_for_buffers(function);
        Ok(())
    }

    /// Uses the argument in the place of the result of each call that returns it. Says whether any call could be specialised.
    fn forward_arguments(&mut self, function: Function<'ir>) -> bool {
        let mut has_calls = false;
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let Some(summary) = self.summaries.of_call(call) else {
                has_calls |= call.callee().is_none();
                continue;
            };
            has_calls = true;
            if let Some(callee) = call.callee().filter(|&callee| is_ordinary(call, callee, self.cx))
                && is_reference(call.ty())
                && !is_required_tail_call(call.inst())
                && summary.parameters.iter().flatten().any(|escape| escape.to_result == Some(0))
                && let Some(index) = self.workers.body(callee).returned_parameter()
                && call.operand(index) != call.value()
            {
                call.replace_uses_with(call.operand(index));
            }
        }
        has_calls
    }

    fn sink(&mut self, function: Function<'ir>) -> Result<(), Error> {
        sink_all(function, self.cx)?;
        self.add_barriers(0);
        self.workers.unfinished.remove(&function);
        self.note_change(function);
        Ok(())
    }

    fn note_change(&mut self, function: Function<'ir>) {
        self.workers.forget_body(function);
        self.order = Order::default();
    }

    /// Whether `function` can have a worker that allocates such an object.
    fn may_copy(&mut self, function: Function<'ir>, blueprint: &Blueprint<'ir>) -> bool {
        self.may_copy_at_all(function) && blueprint.can_be_built_in(function)
    }

    fn may_copy_at_all(&mut self, function: Function<'ir>) -> bool {
        let body = self.workers.body(function);
        !self.workers.unfinished.contains(&function) && body.size <= MOST_INSTRUCTIONS && body.is_copyable()
    }

    /// Replaces `call` by one of `worker`, without the argument at `dropped` and with `added` last.
    fn redirect(
        &mut self,
        call: Call<'ir>,
        worker: Function<'ir>,
        dropped: Option<u32>,
        added: &[Value<'ir>],
    ) -> Call<'ir> {
        let new = call_of(worker, call, dropped, added);
        self.workers.body(call.function()).safe_points(self.cx).replace_call(call, new);
        if let Some(references) = self.replies.remove(&call) {
            self.replies.insert(new, references);
        }
        new.take_name(call.value());
        call.replace_uses_with(new.value());
        self.cx.erase(call.inst());
        new
    }

    /// Whether the workers for `requests` may be made, for the object that `origin` yields.
    fn can_afford(&mut self, requests: &[Request<'ir>], origin: Inst<'ir>) -> bool {
        let cost = self.workers.cost_of(requests);
        let can_afford = cost <= MOST_INSTRUCTIONS && self.workers.growth.has(cost) && self.steps.spend(cost).is_some();
        if !can_afford {
            self.cx.remark(RemarkKind::Missed, REMARKS, "Too Large", origin, |remark| {
                remark
                    .text("the callees are too large to copy, with ")
                    .field("Cost", cost.to_string())
                    .text(" instructions")
            });
        }
        can_afford
    }

    /// Gives up the workers from the `first` on.
    fn abandon(&mut self, first: usize, failed: Request<'ir>, origin: Inst<'ir>) {
        self.cx.remark(RemarkKind::Missed, REMARKS, "Still Allocated", origin, |remark| {
            remark.text("the object would still be allocated in a copy of ").field("Callee", failed.original.name())
        });
        self.workers.abandon(first, failed, self.cx);
    }

    /// Keeps the workers from the `first` on.
    fn adopt(&mut self, first: usize) {
        for (worker, ..) in &self.workers.made[first..] {
            self.workers.unfinished.remove(worker);
            self.summaries.add(*worker);
        }
    }
}
