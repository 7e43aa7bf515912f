//! Removing allocations that do not escape, or moving them to the stack.
//!
//! Only finding the allocations can fail. Each is then analysed, given a fate, and rewritten from
//! its list of uses. An object that was stored in one that went away is tried again.

mod fate;
mod inline_memory;
mod lifetime;
mod obstacles;
mod plain_data;
mod rewrite;
mod sink;
mod slots;
mod split;
mod stack;
mod stack_room;

use std::rc::Rc;

use indexmap::IndexSet;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Call, Function, HandleSet, Inst, List, Value};
use juliair_core::{Changed, Error, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo, RemarkKind};
use rustc_hash::FxBuildHasher;

use self::fate::Fate;
use self::lifetime::Lifetime;
pub(crate) use self::obstacles::Obstacles;
pub(super) use self::plain_data::writes_plain_data;
pub use self::sink::SinkAllocs;
use self::sink::Sinker;
use self::stack_room::StackRoom;
use super::allocation::Allocation;
use super::analysis::{EscapeAnalysis, Extent};
use super::budget::Budget;
use super::dominance::Dominance;
use super::handlers::StackLimits;
use super::order::Order;
use super::remarks;

const REMARKS: &std::ffi::CStr = c"alloc-opt";

/// The budget of searches through blocks, which is far above what real functions take.
const INITIAL_STEPS: usize = 1 << 19;
const STEPS_PER_USE: usize = 16;

/// Removes allocations whose object does not escape, or moves them to the stack, whole or as
/// separate fields (`jl-alloc-opt`, Julia's `AllocOpt`).
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{AllocOpt, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_core::parse_module(&context, "
///     declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
///     define i64 @box_and_unbox(ptr %task, ptr addrspace(10) %type, i64 %x) {
///       %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
///       store i64 %x, ptr addrspace(10) %box
///       %y = load i64, ptr addrspace(10) %box
///       ret i64 %y
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(AllocOpt::default()).add_llvm("sroa").run(&module)?;
/// assert!(module.to_string().contains("ret i64 %x"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct AllocOpt {
    exact_fields: Option<bool>,
}

impl AllocOpt {
    /// Sets whether objects split into their exact fields, references included. That removes more
    /// allocations than Julia does before 1.15; the default is to do what the dialect does.
    #[must_use]
    pub fn with_exact_fields(self, exact: bool) -> Self {
        Self { exact_fields: Some(exact) }
    }
}

impl Pass for AllocOpt {
    const INFO: PassInfo =
        PassInfo::new("jl-alloc-opt", "Remove allocations that do not escape, or move them to the stack")
            .with_alias("AllocOpt")
            .with_class_name("AllocOptPass")
            .with_options(&[OptionSpec::flag("exact-fields", "split objects into exact fields, references included")]);

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { exact_fields: options.flag("exact-fields") })
    }
}

impl FunctionPass for AllocOpt {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let allocations = Allocation::all_in(function, cx)?;
        if allocations.is_empty() {
            return Ok(Changed::Nothing);
        }
        let exact = self.exact_fields.unwrap_or(cx.has(Behaviour::SPLITS_EXACT_FIELDS));
        Ok(Optimiser::new(function, cx, exact).run(allocations))
    }
}

/// The state of one run. What only a rewrite needs is computed when one first does.
struct Optimiser<'a, 'ir> {
    function: Function<'ir>,
    cx: &'a PassContext<'ir>,
    exact_fields: bool,
    wants_remarks: bool,
    typeof_function: Option<Function<'ir>>,
    /// The objects that have escaped by being stored, and wait for a store to go.
    stored: HandleSet<Value<'ir>>,
    released: List<Allocation<'ir>>,
    replaced: IndexSet<Inst<'ir>, FxBuildHasher>,
    folded_tags: bool,
    order: Order<'ir>,
    budget: Budget,
    room: StackRoom,
    /// Preserve calls with many operands, some of which have gone.
    thinned: IndexSet<Call<'ir>, FxBuildHasher>,
    limits: Option<StackLimits<'ir>>,
    dominance: Option<Rc<Dominance<'ir>>>,
    /// Present if objects that escape are to be sunk.
    sinker: Option<Sinker<'ir>>,
}

impl<'a, 'ir> Optimiser<'a, 'ir> {
    fn new(function: Function<'ir>, cx: &'a PassContext<'ir>, exact_fields: bool) -> Self {
        Self {
            function,
            cx,
            exact_fields,
            wants_remarks: cx.wants_remarks(REMARKS) || cx.wants_remarks(remarks::ESCAPE_ANALYSIS),
            typeof_function: cx.module().intrinsic(Intrinsic::Typeof),
            stored: HandleSet::default(),
            released: List::new(),
            replaced: IndexSet::default(),
            folded_tags: false,
            order: Order::default(),
            budget: Budget::new(INITIAL_STEPS),
            room: StackRoom::default(),
            thinned: IndexSet::default(),
            limits: None,
            dominance: None,
            sinker: None,
        }
    }

    fn run(&mut self, mut round: List<Allocation<'ir>>) -> Changed {
        while !round.is_empty() {
            // An object is usually allocated after those that it holds, which it may then release.
            round.into_iter().rev().for_each(|allocation| self.visit(allocation));
            round = std::mem::take(&mut self.released);
        }
        // Until now, these were the safepoints at which other objects' lifetimes could end.
        self.replaced.iter().for_each(|&call| self.cx.erase(call));
        for &begin in self.thinned.iter().filter(|begin| !begin.is_erased()) {
            rewrite::erase_if_idle(begin, self.cx);
        }
        Changed::instructions_if(self.folded_tags || !self.replaced.is_empty())
    }

    fn visit(&mut self, allocation: Allocation<'ir>) {
        let Some(size) = allocation.stack_size().filter(|_| !allocation.has_other_effects()) else { return };
        let (cx, call) = (self.cx, allocation.call);
        if self.replaced.contains(&call.inst()) {
            return;
        }
        let extent = Extent { stops_at_escape: !self.wants_remarks, within: None };
        let uses = EscapeAnalysis::walk(call.inst(), cx.module(), extent);
        self.budget.earn(STEPS_PER_USE * (uses.sites.len() + 1));
        let fate = self.decide(allocation, &uses);
        if self.wants_remarks {
            remarks::report_analysis(REMARKS, allocation, &uses, self.exact_fields, cx);
            let (kind, name, text) = fate.remark();
            cx.remark(kind, REMARKS, name, call.inst(), |remark| {
                remark.text(text).field("GC Allocation", remarks::line(call.inst()))
            });
        }
        let counter = match fate {
            Fate::Stay(obstacle) => {
                self.fold_tag(allocation);
                if self.sinker.is_some() && self.sink(allocation) {
                    return;
                }
                if obstacle.is_store() || self.sinker.is_some() {
                    self.stored.insert(call.value());
                }
                return;
            }
            Fate::Remove => {
                self.remove(allocation, &uses);
                "allocations removed"
            }
            Fate::Split(layout) => {
                self.room.take(layout.slot_bytes());
                self.split(allocation, &uses, &layout);
                "allocations split"
            }
            Fate::Move { as_references } => {
                self.room.take(size.into());
                self.move_to_stack(allocation, size, &uses, as_references);
                "allocations moved to the stack"
            }
        };
        cx.count(counter, 1);
        self.replaced.insert(call.inst());
    }

    /// The type of an object that stays on the heap is still known.
    fn fold_tag(&mut self, allocation: Allocation<'ir>) {
        let Some(typeof_function) = self.typeof_function else { return };
        for query in allocation.call.users().filter_map(Value::as_call) {
            if query.callee() == Some(typeof_function) && super::analysis::asks_type_of(query, allocation.call.value())
            {
                self.cx.remark(RemarkKind::Passed, REMARKS, "typeof", query.inst(), |remark| {
                    remark
                        .text("removed typeof call for GC allocation ")
                        .field("Alloc", remarks::line(allocation.call.inst()))
                });
                rewrite::replace_by_pointer(query.inst(), allocation.tag(), self.cx);
                self.cx.count("type queries folded", 1);
                self.folded_tags = true;
            }
        }
    }

    /// Notes that a store of `value` is going away.
    fn release(&mut self, value: Value<'ir>) {
        if !self.stored.is_empty() && value.ty().is_pointer() {
            let object = value.strip_pointer_casts();
            if let Some(call) = object.as_call().filter(|_| self.stored.remove(&object)) {
                self.released.extend(Allocation::new(call).ok());
                self.sinker.iter_mut().for_each(|sinker| sinker.reconsider(call.inst()));
            }
        }
    }

    fn limits(&mut self) -> &mut StackLimits<'ir> {
        self.limits.get_or_insert_with(|| StackLimits::of(self.function))
    }

    fn dominance(&mut self) -> Rc<Dominance<'ir>> {
        Rc::clone(self.dominance.get_or_insert_with(|| Rc::new(Dominance::new(self.function, self.cx))))
    }

    fn lifetime(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) -> Lifetime<'ir> {
        let limits = self.limits.get_or_insert_with(|| StackLimits::of(self.function));
        let dominators = self.cx.dominators(self.function);
        Lifetime::of(allocation.call.inst(), uses, dominators, limits, &mut self.order, &mut self.budget)
    }

    /// Whether the object may be read after a `longjmp` that follows a write to it.
    fn must_be_volatile(&mut self, allocation: Allocation<'ir>, uses: &EscapeAnalysis<'ir>) -> bool {
        let limits = self.limits.get_or_insert_with(|| StackLimits::of(self.function));
        let mut writes = uses.sites.iter().filter(|site| site.writes());
        limits.returns_twice()
            && writes.any(|write| limits.may_jump_over(write.inst, allocation.call.inst(), &mut self.order, self.cx))
    }
}
