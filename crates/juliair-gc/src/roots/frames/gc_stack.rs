//! Where a function gets the address of its task's chain of frames.

use std::cell::Cell;

use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Builder, Call, Function, Place, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

use crate::roots::analysis::scan::Scan;

pub(crate) enum GcStack<'ir> {
    Parameter(Value<'ir>),
    /// A call in the entry block that no safepoint precedes, or one that adopts the thread.
    Getter(Call<'ir>),
    /// A call that is added when first needed.
    Added(Declaration<'ir>, Function<'ir>, Cell<Option<Call<'ir>>>),
}

/// Whether a function says that its thread has a frame chain. Foreign code may run on a thread that has none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chain {
    Mentioned,
    Unknown,
}

impl<'ir> GcStack<'ir> {
    /// Whether the function has a way to the chain, wherever that is.
    pub(crate) fn is_mentioned(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> bool {
        getters(scan).next().is_some() || parameter(scan.function, cx).is_some()
    }

    /// # Errors
    /// If the thread is adopted outside the entry block, or the getter is declared wrongly.
    pub(crate) fn new(scan: &Scan<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        if let Some(parameter) = parameter(scan.function, cx) {
            return Ok(Self::Parameter(parameter));
        }
        let is_in_entry = |call: Call<'ir>| scan.function.entry() == Some(call.block());
        if let Some((adoption, _)) = getters(scan).find(|getter| getter.1 == Intrinsic::GetPgcstackOrNew) {
            return if is_in_entry(adoption) { Ok(Self::Getter(adoption)) } else { Err(late_adoption(adoption)) };
        }
        let precedes_safepoints = |getter: Call<'ir>| {
            scan.safepoints
                .first()
                .is_none_or(|first| !is_in_entry(first.call) || getter.comes_before(first.call.inst()))
        };
        match getters(scan).next() {
            Some((getter, _)) if is_in_entry(getter) && precedes_safepoints(getter) => Ok(Self::Getter(getter)),
            _ => {
                let signature = cx.module().pointer_type(0).function(&[], false);
                let declaration = Declaration::new(cx.module(), Intrinsic::GetPgcstack.name(), signature, |_| {})?;
                Ok(Self::Added(declaration, scan.function, Cell::new(None)))
            }
        }
    }

    /// Checks that the chain is known by the time that `call` runs.
    pub(crate) fn check_precedes(&self, call: Call<'ir>) -> Result<(), Error> {
        match self {
            Self::Getter(getter) if getter.block() == call.block() && !getter.comes_before(call.inst()) => {
                Err(late_adoption(*getter))
            }
            _ => Ok(()),
        }
    }

    /// The address, which dominates every safepoint that passes [`GcStack::check_precedes`].
    pub(crate) fn get(&self) -> Value<'ir> {
        match self {
            Self::Parameter(parameter) => *parameter,
            Self::Getter(getter) => getter.value(),
            Self::Added(declaration, function, added) => {
                let start = || Builder::at_start(function.entry().expect("the function has a body"));
                let getter = added.get().unwrap_or_else(|| start().call(declaration.get(), &[]));
                added.set(Some(getter));
                getter.named("pgcstack")
            }
        }
    }
}

fn getters<'ir>(scan: &Scan<'ir>) -> impl Iterator<Item = (Call<'ir>, Intrinsic)> {
    let is_getter = |intrinsic| matches!(intrinsic, Intrinsic::GetPgcstack | Intrinsic::GetPgcstackOrNew);
    scan.sites.intrinsics.iter().copied().filter(move |&(_, intrinsic)| is_getter(intrinsic))
}

fn parameter<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> Option<Value<'ir>> {
    let is_marked = |&index: &u32| function.attributes().get_string(Place::Parameter(index), "gcstack").is_some();
    let candidates = if cx.has(Behaviour::GCSTACK_ATTRIBUTE) { function.parameter_count() } else { 0 };
    function.parameter((0..candidates).find(is_marked)?).filter(|parameter| parameter.ty().is_pointer())
}

fn late_adoption(getter: Call<'_>) -> Error {
    Error::new(ErrorKind::UnsupportedInput, "the task is needed before the thread has been adopted")
        .at(getter.value())
        .with_remedy("make this the first call of the entry block")
}
