//! What the walk needs to know of a call. Most of a function's calls are like an earlier one in all that decides it.

use juliair_core::Error;
use juliair_core::ir::{Attributes, Call, Function, HandleMap, Kind, MemoryEffects, TailKind, Type};

use crate::contract::calls::{Callee, Callees};
use crate::contract::coroutines::is_suspension;

#[derive(Clone, Copy)]
pub(super) struct CallFacts {
    pub(super) callee: Callee,
    pub(super) is_safepoint: bool,
    /// This and the next are false unless it is a safepoint.
    pub(super) returns_twice: bool,
    pub(super) is_restricted: bool,
    pub(super) is_suspension: bool,
    pub(super) has_bundles: bool,
}

impl CallFacts {
    fn of(call: Call<'_>, callee: Callee) -> Result<Self, Error> {
        if let Callee::Julia(intrinsic) = callee {
            call.check_intrinsic(intrinsic)?;
        }
        let is_safepoint = callee.may_collect(call);
        Ok(Self {
            callee,
            is_safepoint,
            returns_twice: is_safepoint && callee.returns_twice(call),
            is_restricted: is_safepoint && call.memory_effects() != MemoryEffects::all(),
            is_suspension: callee == Callee::Unknown && is_suspension(call),
            has_bundles: call.bundle_count() > 0,
        })
    }
}

pub(super) struct KnownCalls<'ir> {
    callees: Callees<'ir>,
    /// Of the plain calls that have been met, by callee, attributes and signature.
    facts: HandleMap<(Option<Function<'ir>>, Attributes<'ir>, Type<'ir>), CallFacts>,
}

impl<'ir> KnownCalls<'ir> {
    pub(super) fn with_capacity(calls: usize) -> Self {
        Self {
            callees: Callees::with_capacity(calls),
            facts: HandleMap::with_capacity_and_hasher(calls, Default::default()),
        }
    }

    /// # Errors
    /// If it calls an intrinsic wrongly.
    pub(super) fn facts_of(&mut self, call: Call<'ir>, kind: Kind) -> Result<CallFacts, Error> {
        if kind != Kind::Call || call.bundle_count() > 0 || call.tail_kind() == TailKind::MustTail {
            return CallFacts::of(call, self.callees.of(call));
        }
        let key @ (_, _, signature) = (call.callee(), call.attributes(), call.signature());
        let Some(&facts) = self.facts.get(&key) else {
            let facts = CallFacts::of(call, self.callees.of(call))?;
            self.facts.insert(key, facts);
            return Ok(facts);
        };
        if let Callee::Julia(intrinsic) = facts.callee
            && signature.is_variadic()
        {
            call.check_intrinsic(intrinsic)?;
        }
        Ok(facts)
    }
}
