//! Which calls of one function may be given an object's fields, and what then becomes of the object there.

use juliair_core::ir::{HandleSet, Inst, Kind};

use crate::contract::calls::{TAIL_CONVENTIONS, is_required_tail_call};
use crate::escape::paths::Aftermath;
use crate::escape::specialize::Specializer;
use crate::escape::specialize::body::Body;
use crate::escape::specialize::uses::{Handover, Uses};

/// What a function and the workers that it calls do with an object.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Usage {
    /// It escapes on some path, if only one that throws.
    pub(super) escapes: bool,
    /// It escapes on a path that may return.
    pub(super) keeps: bool,
    /// It would have to be allocated before the paths part.
    pub(super) is_needed: bool,
    pub(super) writes: bool,
    /// The function returns it, and a worker cannot.
    pub(super) returns_it: bool,
}

impl Usage {
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            escapes: self.escapes || other.escapes,
            keeps: self.keeps || other.keeps,
            is_needed: self.is_needed || other.is_needed,
            writes: self.writes || other.writes,
            returns_it: self.returns_it || other.returns_it,
        }
    }

    /// A callee that may keep the object is its last user.
    pub(super) fn replies(self) -> bool {
        self.writes && !self.keeps
    }
}

pub(super) struct Verdict<'ir> {
    /// The calls that are given fields.
    pub(super) handovers: Vec<Handover<'ir>>,
    pub(super) usage: Usage,
}

impl<'ir> Specializer<'_, 'ir> {
    /// `usage_of` is `None` for a callee that can have no worker.
    pub(super) fn judge(
        &mut self,
        uses: &Uses<'ir>,
        usage_of: impl Fn(&Handover<'ir>) -> Option<Usage>,
    ) -> Option<Verdict<'ir>> {
        let body = self.workers.body(uses.function);
        let (mut escapes, mut handovers) = (uses.escapes.clone(), Vec::new());
        for handover in &uses.handovers {
            match usage_of(handover) {
                Some(usage) if self.suits(handover, usage, uses, &body)? => handovers.push((*handover, usage)),
                _ => escapes.push(handover.call.inst()),
            }
        }
        // A callee could reach an object that has escaped in another way too. Its call is then one more escape.
        if !escapes.is_empty() && !handovers.is_empty() {
            let after = Aftermath::of(escapes.iter().copied(), uses.home, &mut self.order, &mut self.steps)?;
            let is_late = |(handover, _): &mut (Handover<'ir>, Usage)| {
                body.paths.has_setjmp || after.contains(handover.call.inst(), &mut self.order)
            };
            escapes.extend(handovers.extract_if(.., is_late).map(|(handover, _)| handover.call.inst()));
        }
        let of_callees = handovers.iter().fold(Usage::default(), |all, &(_, usage)| all.or(usage));
        let is_thrown = |inst: Inst<'ir>| body.paths.contains(inst.block());
        let kept: Vec<_> = escapes.iter().copied().filter(|&escape| !is_thrown(escape)).collect();
        // Nothing would root an object that a worker makes, or a field that it changes, once the worker's frame is gone.
        let outlives_frame = !self.cx.runtime().reloads_roots() && uses.all.iter().copied().any(is_required_tail_call);
        let usage = Usage {
            escapes: of_callees.escapes || !escapes.is_empty(),
            keeps: of_callees.keeps || !kept.is_empty(),
            is_needed: outlives_frame || !kept.is_empty() && !self.is_avoidable(&kept, uses, &body)?,
            writes: of_callees.writes || uses.writes().any(|write| !is_thrown(write.inst)),
            returns_it: false,
        };
        Some(Verdict { handovers: handovers.into_iter().map(|(handover, _)| handover).collect(), usage })
    }

    /// Whether any of `firsts` may run before any of `seconds`, for one object.
    pub(super) fn may_precede(
        &mut self,
        firsts: &[Inst<'ir>],
        seconds: &[Inst<'ir>],
        uses: &Uses<'ir>,
    ) -> Option<bool> {
        if firsts.is_empty() || seconds.is_empty() {
            return Some(false);
        }
        let after = Aftermath::of(firsts.iter().copied(), uses.home, &mut self.order, &mut self.steps)?;
        let has_setjmp = self.workers.body(uses.function).paths.has_setjmp;
        Some(has_setjmp || seconds.iter().any(|&second| after.contains(second, &mut self.order)))
    }

    /// Whether one call may be given fields, if the object has not escaped before it.
    fn suits(&mut self, handover: &Handover<'ir>, usage: Usage, uses: &Uses<'ir>, body: &Body<'ir>) -> Option<bool> {
        let call = handover.call;
        self.steps.spend(uses.all.len())?;
        let is_passed_twice = uses.all.iter().filter(|&&point| point == call.inst()).count() > 1;
        let is_jump = is_required_tail_call(call.inst());
        if usage.is_needed
            || is_passed_twice
            || usage.returns_it && call.is_used()
            // No reply comes with an exception, and its handler would have another object than the exception has.
            || body.paths.may_catch(call) && (usage.escapes || usage.writes)
            || is_jump && (usage.replies() || !TAIL_CONVENTIONS.contains(&call.calling_convention()))
            // A worker's allocation is a safepoint that the callee did not have.
            || usage.escapes && body.safe_points(self.cx).hands_on_address(call.inst())
        {
            return Some(false);
        }
        if !usage.keeps {
            return Some(true);
        }
        Some(uses.starts.len() == 1 && !uses.is_preserved && !self.may_precede(&[call.inst()], &uses.all, uses)?)
    }

    /// Whether some path lets the object die before any of `escapes`, and no use lies where the others join that path.
    fn is_avoidable(&mut self, escapes: &[Inst<'ir>], uses: &Uses<'ir>, body: &Body<'ir>) -> Option<bool> {
        let closed: HandleSet<_> = escapes.iter().map(|escape| escape.block()).collect();
        let (mut free, mut pending, mut dies) = (HandleSet::default(), uses.starts.to_vec(), false);
        while let Some(block) = pending.pop() {
            if closed.contains(&block) || body.paths.contains(block) || !free.insert(block) {
                continue;
            }
            let successors = uses.known.successors(block);
            self.steps.spend(1 + successors.len())?;
            dies |= block.terminator().kind() == Kind::Ret || uses.home.is_some_and(|home| successors.contains(&home));
            pending.extend(successors);
        }
        let after = Aftermath::of(escapes.iter().copied(), uses.home, &mut self.order, &mut self.steps)?;
        let is_joined = |&point: &Inst<'ir>| free.contains(&point.block()) && after.contains(point, &mut self.order);
        Some(dies && !uses.all.iter().any(is_joined))
    }
}
