//! Inlining the calls that alone keep a buffer on the heap, so that `jl-stack-buffers` sees all its uses. A buffer has no
//! fields that could be passed instead.

use juliair_core::RemarkKind;
use juliair_core::ir::{Attr, Call, Function, HandleSet, Inst, Kind, List, MetadataKind, Place, Value};
use juliair_core::transform::inline_call;

use super::body::is_ordinary;
use super::{REMARKS, Specializer};
use crate::contract::calls::is_required_tail_call;
use crate::contract::flows::Results;
use crate::contract::references::{is_gc_pointer, is_reference};
use crate::contract::summaries::ResultOrigin;
use crate::escape::buffers::{BufferKind, Source, Survey};

/// The instructions that may be inlined for one buffer, and the size past which a function gets no more.
const MOST_INLINED: usize = 600;
const LARGEST_CALLER: usize = 8_000;
const MOST_DEPTH: usize = 3;

/// A value that is a new buffer, and the call that must be inlined to show that, if there is one.
struct Candidate<'ir> {
    buffer: Value<'ir>,
    kind: BufferKind,
    producer: Option<Call<'ir>>,
}

impl<'ir> Specializer<'_, 'ir> {
    pub(super) fn inline_for_buffers(&mut self, function: Function<'ir>) {
        let body = self.workers.body(function);
        if body.paths.has_setjmp || body.returns.iter().any(|end| end.previous().is_some_and(is_required_tail_call)) {
            return;
        }
        let calls = function.instructions().filter_map(|inst| inst.as_call());
        let calls: Vec<_> = calls.filter(|call| !body.paths.contains(call.block())).collect();
        let candidates: Vec<_> = calls.into_iter().flat_map(|call| self.candidates_from(call)).collect();
        let mut size = body.size;
        // A call is given the buffers of earlier ones, so its own come first, while it still stands.
        for Candidate { buffer, kind, producer } in candidates.into_iter().rev() {
            let producer = producer.filter(|call| !call.is_erased());
            let Some(cost) = self.cost_of_consumers(buffer, kind, function, MOST_DEPTH) else { continue };
            let cost = cost + producer.and_then(Call::callee).map_or(0, |callee| self.workers.body(callee).size);
            if cost > MOST_INLINED || size + cost > LARGEST_CALLER || !self.workers.growth.has(cost) {
                continue;
            }
            self.workers.growth.spend(cost);
            size += cost;
            for _ in 0..MOST_DEPTH {
                let survey = Survey { kind, is_exit: &|_| false, cx: self.cx };
                let consumers = survey.uses_of(buffer, &mut self.steps).map(|uses| uses.calls).unwrap_or_default();
                consumers.into_iter().for_each(|(call, _)| self.inline(call));
            }
            producer.into_iter().for_each(|call| self.inline(call));
        }
        self.note_change(function);
    }

    fn candidates_from(&mut self, call: Call<'ir>) -> List<Candidate<'ir>> {
        if let Some(source) = Source::of(call, self.cx) {
            return List::from_iter([Candidate { buffer: call.value(), kind: source.kind(), producer: None }]);
        }
        let is_new = self.summaries.of_call(call).is_some_and(|summary| summary.result == ResultOrigin::Fresh);
        let replied = self.replies.get(&call).cloned().unwrap_or_default();
        let Some(callee) = call.callee().filter(|_| (is_new || !replied.is_empty()) && self.may_inline(call)) else {
            return List::new();
        };
        let is_exit = |inst: Inst<'ir>| match inst.kind() {
            Kind::Store => {
                !replied.is_empty()
                    && inst.operand(1).underlying_object().kind() == Kind::Argument
                    && !is_gc_pointer(inst.operand(1).ty())
            }
            kind => kind == Kind::Ret && replied.is_empty(),
        };
        let sources = callee.instructions().filter_map(|inst| Some((inst, Source::of(inst.as_call()?, self.cx)?)));
        let mut leaving = sources.filter(|&(inst, source)| {
            let mut survey =
                |is_exit| Survey { kind: source.kind(), is_exit, cx: self.cx }.uses_of(inst.value(), &mut self.steps);
            survey(&is_exit).is_some_and(|uses| uses.calls.is_empty()) && survey(&|_| false).is_none()
        });
        let Some(kind) = leaving.next().map(|(_, source)| source.kind()) else { return List::new() };
        let is_returned = replied.is_empty() && Results::of(callee).is_some_and(|results| results.sources.len() == 1);
        let buffers = replied.into_iter().chain(is_returned.then(|| call.value()));
        buffers.map(|buffer| Candidate { buffer, kind, producer: Some(call) }).collect()
    }

    /// The instructions of the callees that get `buffer`. `None` if inlining them would not let it leave the heap.
    fn cost_of_consumers(
        &mut self,
        buffer: Value<'ir>,
        kind: BufferKind,
        root: Function<'ir>,
        depth: usize,
    ) -> Option<usize> {
        buffer.as_inst().is_none_or(|inst| !inst.is_erased()).then_some(())?;
        let uses = Survey { kind, is_exit: &|_| false, cx: self.cx }.uses_of(buffer, &mut self.steps)?;
        let (mut cost, mut seen) = (0, HandleSet::default());
        for (call, index) in uses.calls {
            let escape = *self.summaries.of_call(call)?.parameters.get(index as usize)?;
            let callee = call.callee().filter(|&callee| callee != root && self.may_inline(call))?;
            escape.filter(|escape| escape.stays_within(0))?;
            cost += if seen.insert(call) { self.workers.body(callee).size } else { 0 };
            (cost <= MOST_INLINED).then_some(())?;
            cost += self.cost_of_consumers(callee.parameter(index)?, kind, root, depth.checked_sub(1)?)?;
        }
        Some(cost)
    }

    fn may_inline(&mut self, call: Call<'ir>) -> bool {
        let Some(callee) = call.callee().filter(|&callee| is_ordinary(call, callee, self.cx)) else { return false };
        let (body, caller) = (self.workers.body(callee), call.function());
        let is_alike = |key| callee.string_attribute(key) == caller.string_attribute(key);
        call.kind() == Kind::Call
            && call.bundle_count() == 0
            && callee != caller
            && call.attribute(Place::Function, Attr::NoInline).is_none()
            && body.size <= MOST_INLINED
            && !self.workers.unfinished.contains(&callee)
            && ["target-cpu", "target-features"].into_iter().all(is_alike)
            && !callee.has_attribute(Attr::StrictFp)
            && !body.paths.has_setjmp
            && !body.safe_points(self.cx).pins_allocations
            && self.steps.spend(body.size / 8).is_some()
            && body.is_copyable()
            && callee.is_inlinable()
    }

    fn inline(&mut self, call: Call<'ir>) {
        let Some(callee) = call.try_block().and_then(|_| call.callee()).filter(|_| self.may_inline(call)) else {
            return;
        };
        self.cx.remark(RemarkKind::Passed, REMARKS, "Inlined", call.inst(), |remark| {
            remark.text("a temporary can stay on the stack by inlining ").field("Callee", callee.name())
        });
        let copy = callee.add_variant(None, &[]);
        forget_whose_memory(copy);
        call.set_callee(copy);
        if inline_call(self.cx, call) {
            self.cx.count("calls inlined", 1);
            self.cx.count("instructions copied", self.workers.body(callee).size);
        } else {
            call.set_callee(callee);
        }
        self.cx.erase_global(*copy);
    }
}

/// Julia's code takes the memory of a struct argument for constant, and for anything but the stack. In the caller it is neither.
fn forget_whose_memory(function: Function<'_>) {
    const MARKS: [MetadataKind; 4] =
        [MetadataKind::INVARIANT_LOAD, MetadataKind::TBAA, MetadataKind::ALIAS_SCOPE, MetadataKind::NOALIAS];
    // The thread's state is the same memory in both.
    let is_own = |index| function.attributes().get(Place::Parameter(index), Attr::SwiftSelf).is_some();
    let parameters = (0..)
        .zip(function.parameters())
        .filter(|&(index, it)| it.ty().is_pointer() && !is_reference(it.ty()) && !is_own(index));
    let (mut pending, mut seen) =
        (parameters.map(|(_, parameter)| parameter).collect::<Vec<_>>(), HandleSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter_map(Value::as_inst) {
            match user.kind() {
                Kind::Gep | Kind::AddrSpaceCast | Kind::BitCast | Kind::Phi | Kind::Select | Kind::Freeze => {
                    pending.extend(seen.insert(user).then(|| user.value()));
                }
                Kind::Store if user.operand(1) != pointer => {}
                _ => MARKS.into_iter().for_each(|kind| user.set_metadata(kind, None)),
            }
        }
    }
}
