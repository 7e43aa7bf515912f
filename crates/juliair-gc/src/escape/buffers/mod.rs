//! Keeping *buffers* on the stack: objects whose size, or the places of whose accesses, are known only at run time.
//!
//! A reference to a buffer has two jobs, which are parted. The way to its header becomes a derived pointer, which leads
//! to the stack or the heap. Keeping it alive stays with the reference, which is some other object while the buffer is
//! on the stack. So the collector never meets an object that has no header.

mod rewrite;
mod runtime;
mod source;
mod uses;

use juliair_core::ir::{Call, Function, HandleMap, Inst, List};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo, RemarkKind};

use self::rewrite::{Move, is_rebased};
use self::runtime::JuliasRuntime;
pub(super) use self::source::{BufferKind, Source};
pub(super) use self::uses::Survey;
use self::uses::{Uses, only_throws};
use super::alloc_opt::{Recursion, SafePoints};
use super::analysis::{Role, Site, Via, preserve_ends};
use super::budget::Budget;
use super::handlers::StackLimits;
use super::order::Order;
use super::paths::Aftermath;
use crate::contract::calls::PINS_ALLOCATIONS;

const REMARKS: &std::ffi::CStr = c"alloc-opt";

/// The bytes of stack that a buffer of variable size gets. A larger one is allocated as before.
const CAPACITY: u32 = 256;
/// Each block that throws makes its own copy.
const MOST_THROWS: usize = 24;
const STEPS: usize = 1 << 18;

/// Moves to the stack the temporaries whose size is known only at run time, if they turn out small, and Julia's `Memory`s
/// that escape only into an exception (`jl-stack-buffers`). Julia has no such pass.
///
/// It goes after [`SinkAllocs`](super::SinkAllocs), which removes the `Array` that holds a `Memory`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct StackBuffers {}

impl Pass for StackBuffers {
    const INFO: PassInfo = PassInfo::new("jl-stack-buffers", "Move small temporaries of any size to the stack");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for StackBuffers {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let calls = function.instructions().filter_map(|inst| inst.as_call());
        let sources: List<_> = calls.filter(|&call| Source::of(call, cx).is_some()).collect();
        if sources.is_empty() || function.string_attribute(PINS_ALLOCATIONS).is_some() {
            return Ok(Changed::Nothing);
        }
        // Registers do not survive a `longjmp`, nor the stack a jump to another function.
        let mut limits = StackLimits::of(function);
        let is_fit = !limits.returns_twice() && !limits.has_required_tail_call;
        let Some(runtime) = JuliasRuntime::of(cx.module()).filter(|_| is_fit) else { return Ok(Changed::Nothing) };
        let mut planner = Planner { function, cx, budget: Budget::new(STEPS), room: None };
        let mut changed = Changed::Nothing;
        for call in sources {
            let Some(planned) = Source::of(call, cx).and_then(|source| planner.plan(call, source)) else { continue };
            cx.count("buffers moved to the stack", 1);
            cx.remark(RemarkKind::Passed, REMARKS, "Stack Buffer", call.inst(), |remark| {
                remark.text("GC allocation moved to stack, if it is small")
            });
            limits.forbid_tail_calls();
            planned.carry_out(&runtime, cx);
            changed = Changed::ControlFlow;
        }
        Ok(changed)
    }
}

struct Planner<'a, 'ir> {
    function: Function<'ir>,
    cx: &'a PassContext<'ir>,
    budget: Budget,
    /// The bytes of stack that are left, once any have been asked for.
    room: Option<u32>,
}

impl<'ir> Planner<'_, 'ir> {
    fn plan(&mut self, call: Call<'ir>, source: Source<'ir>) -> Option<Move<'ir>> {
        (!only_throws(call.inst())).then_some(())?;
        let survey = Survey { kind: source.kind(), is_exit: &|_| false, cx: self.cx };
        let mut uses =
            survey.uses_of(call.value(), &mut self.budget).filter(|it| it.calls.is_empty() && !it.has_questions)?;
        let mut order = Order::default();
        (!self.outlives_next(call, &uses, &mut order)? && self.converts_last(&uses, &mut order)?).then_some(())?;
        if matches!(source, Source::StringMemory { .. }) {
            // Its elements do not move.
            uses.leaks.clear();
            uses.plain_accesses.clear();
        }
        let copies = self.places_of_copies(call, &uses, &mut order)?;
        let bytes = match source {
            Source::ConstantMemory { bytes, .. } => bytes,
            Source::Memory { bytes, .. } | Source::Object { bytes } => {
                bytes.as_u64().map_or(Some(CAPACITY), |bytes| u32::try_from(bytes).ok().filter(|&it| it <= CAPACITY))?
            }
            Source::StringMemory { .. } => 0,
        };
        let room = self.room.get_or_insert_with(|| room_in(self.function));
        *room = room.checked_sub(bytes)?;
        Some(Move { call, source, uses, copies, capacity: bytes })
    }

    /// Whether a merge may still be the last buffer when `source` makes the next, in the same stack memory.
    fn outlives_next(&mut self, source: Call<'ir>, uses: &Uses<'ir>, order: &mut Order<'ir>) -> Option<bool> {
        for name in &uses.names[1..] {
            let merge = name.value.as_inst()?;
            let after = Aftermath::of([source.inst()], Some(merge.block()), order, &mut self.budget)?;
            let ends =
                name.sites.iter().filter(|it| it.role == Role::Preserve).flat_map(|it| preserve_ends(it.inst.value()));
            // Nothing can go between an `invoke` and a phi of its result.
            if name.sites.iter().map(Site::point).chain(ends).any(|point| after.contains(point, order))
                || merge.operands().any(|operand| operand.as_inst().is_some_and(Inst::is_terminator))
            {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Making a `String` may empty a `Memory`, so nothing must follow that.
    fn converts_last(&mut self, uses: &Uses<'ir>, order: &mut Order<'ir>) -> Option<bool> {
        for name in uses.names.iter().filter(|_| !uses.conversions.is_empty()) {
            let (conversions, home) =
                (uses.conversions.iter().map(|it| it.1.inst()), name.value.as_inst().map(Inst::block));
            let after = Aftermath::of(conversions, home, order, &mut self.budget)?;
            if name.sites.iter().any(|site| site.role != Role::Derives && after.contains(site.point(), order)) {
                return Some(false);
            }
        }
        Some(true)
    }

    /// For each block that throws the buffer, the instruction before which it is copied to the heap.
    fn places_of_copies(
        &mut self,
        source: Call<'ir>,
        uses: &Uses<'ir>,
        order: &mut Order<'ir>,
    ) -> Option<List<(usize, Inst<'ir>)>> {
        let (mut firsts, mut indices) = (List::<(usize, Inst<'ir>)>::new(), HandleMap::default());
        for &(name, site) in &uses.throws {
            let index = *indices.entry(site.inst.block()).or_insert_with(|| {
                firsts.push((name, site.inst));
                firsts.len() - 1
            });
            // Two names would give two copies.
            (firsts[index].0 == name && firsts.len() <= MOST_THROWS).then_some(())?;
            if order.position(site.inst) < order.position(firsts[index].1) {
                firsts[index].1 = site.inst;
            }
        }
        // An address may leave only with the copy, and must then be the copy's.
        for &(leak, address) in &uses.leaks {
            let (name, place) = &mut firsts[*indices.get(&leak.block())?];
            let definition = uses.names[*name].value.as_inst().filter(|it| it.block() == leak.block());
            (is_rebased(address) && definition.is_none_or(|it| order.position(it) < order.position(leak)))
                .then_some(())?;
            if order.position(leak) < order.position(*place) {
                *place = leak;
            }
        }
        if firsts.is_empty() {
            return Some(firsts);
        }
        self.budget.spend(self.function.instruction_count() as usize / 8)?;
        let points = Some(SafePoints::new(self.function, self.cx)).filter(|points| !points.pins_allocations)?;
        for (name, place) in &mut firsts {
            *place =
                points.latest(*place, uses.names[*name].value.as_inst().unwrap_or(source.inst()), &mut self.budget)?;
        }
        // From there on, the copy is the buffer.
        let is_element = |site: &&Site<'ir>| {
            matches!(site.role, Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer)
                && (site.role != Role::Load || site.via != Via::Object)
        };
        let is_stale = |access: Inst<'ir>| {
            indices.get(&access.block()).is_some_and(|&index| order.position(firsts[index].1) <= order.position(access))
        };
        let mut accesses =
            uses.sites().filter(is_element).map(|site| site.inst).chain(uses.plain_accesses.iter().copied());
        let is_current = !accesses.any(is_stale);
        is_current.then_some(firsts)
    }
}

/// The heap has room for a buffer in each of thousands of nested calls, and a stack does not.
fn room_in(function: Function<'_>) -> u32 {
    match Recursion::of(function) {
        Recursion::Seen => CAPACITY / 2,
        Recursion::Unexplored | Recursion::ThroughUnknownCode => 12 * CAPACITY,
        Recursion::None => 64 * CAPACITY,
    }
}
