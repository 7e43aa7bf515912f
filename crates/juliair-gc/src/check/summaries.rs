//! Proving a function's summary from its body and the summaries of its callees.
//!
//! If that succeeds for every function, all the summaries hold, by induction on the depth of calls. The inference goes
//! forwards from each parameter. This goes backwards, from each place where a reference leaves the function.

use juliair_core::analysis::Cfg;
use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Call, Function, HandleMap, Inst, Kind, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use crate::contract::calls::{Callee, Collects, returns_twice};
use crate::contract::flows::{Flow, Loaded, Results, is_no_object};
use crate::contract::references::{holds_gc_pointer, is_reference};
use crate::contract::summaries::{FunctionSummary, ParameterEscape, ResultOrigin};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Heap,
    Exception,
    Result,
}

/// That what is `loads` loads away from a value gets to a destination, because of `culprit`.
#[derive(Clone, Copy)]
struct Leak<'ir> {
    destination: Destination,
    loads: u8,
    culprit: Inst<'ir>,
}

type Leaks<'ir> = HandleMap<(Value<'ir>, Destination), Leak<'ir>>;

struct Proof<'a, 'ir> {
    function: Function<'ir>,
    of_callee: &'a dyn Fn(Call<'ir>) -> Option<&'a FunctionSummary>,
    integers_may_be_references: bool,
}

/// # Errors
/// At the first instruction that does what `claim` denies.
pub(crate) fn check_summary<'a, 'ir>(
    function: Function<'ir>,
    claim: &FunctionSummary,
    of_callee: &'a dyn Fn(Call<'ir>) -> Option<&'a FunctionSummary>,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    let integers_may_be_references = cx.has(Behaviour::INTEGERS_MAY_COPY_REFERENCES);
    let proof = Proof { function, of_callee, integers_may_be_references };
    proof.check_effects(claim)?;
    let leaks = proof.leaks();
    for (index, (parameter, escape)) in function.parameters().zip(&claim.parameters).enumerate() {
        let Some(escape) = escape else { continue };
        for (destination, claimed, place) in [
            (Destination::Heap, escape.to_heap, "the heap"),
            (Destination::Exception, escape.to_exception.into_iter().chain(escape.to_heap).min(), "an exception"),
            (Destination::Result, escape.to_result, "the result"),
        ] {
            let leak = leaks.get(&(parameter, destination));
            if let Some(leak) = leak.filter(|leak| claimed.is_none_or(|fewest| leak.loads < fewest)) {
                return Err(broken(
                    format!("less of parameter {index} gets to {place}"),
                    leak.culprit.value(),
                    function,
                ));
            }
        }
    }
    if claim.result == ResultOrigin::Fresh { proof.check_freshness(&leaks) } else { Ok(()) }
}

fn broken<'ir>(promise: impl AsRef<str>, culprit: Value<'ir>, function: Function<'ir>) -> Error {
    Error::new(ErrorKind::Summary, format!("the function's summary says that {}, which is not so", promise.as_ref()))
        .at(culprit)
        .in_function(function)
        .with_remedy("lower this module without its old summaries, save the new ones, and lower its users again")
}

impl<'ir> Proof<'_, 'ir> {
    fn check_effects(&self, claim: &FunctionSummary) -> Result<(), Error> {
        for call in self.function.instructions().filter_map(|inst| inst.as_call()) {
            let (callee, known) = (Callee::of(call), (self.of_callee)(call).filter(|_| !returns_twice(call)));
            let collects = match callee.collects(call) {
                Collects::Never => continue,
                Collects::Maybe => known.is_none_or(|known| known.may_collect),
                Collects::Surely => true,
            };
            let allocates = known.map_or(callee != Callee::Julia(Intrinsic::Safepoint), |known| known.may_allocate);
            if collects && !claim.may_collect {
                return Err(broken("it never collects", call.value(), self.function));
            }
            if allocates && !claim.may_allocate {
                return Err(broken("it never allocates", call.value(), self.function));
            }
        }
        Ok(())
    }

    fn check_freshness(&self, leaks: &Leaks<'ir>) -> Result<(), Error> {
        let Some(results) = Results::of(self.function) else {
            return Err(broken("its result is a new object", self.function.value(), self.function));
        };
        for source in results.sources.into_iter().filter(|&source| !is_no_object(source)) {
            let is_new = source.as_call().is_some_and(|call| {
                matches!(call.intrinsic(), Some(Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory))
                    || (self.of_callee)(call).is_some_and(|known| known.result == ResultOrigin::Fresh)
            });
            let leak = leaks.get(&(source, Destination::Heap)).filter(|leak| leak.loads == 0);
            if !is_new || leak.is_some() {
                let culprit = leak.map_or(source, |leak| leak.culprit.value());
                return Err(broken("its result is a new object that nothing else has", culprit, self.function));
            }
        }
        Ok(())
    }

    /// The nearest leak of each value to each destination.
    fn leaks(&self) -> Leaks<'ir> {
        let (mut nearest, mut pending) = (Leaks::default(), self.exits());
        while let Some((value, leak)) = pending.pop() {
            let leak = Leak { loads: leak.loads.min(ParameterEscape::MOST_LOADS), ..leak };
            if nearest.get(&(value, leak.destination)).is_some_and(|known| known.loads <= leak.loads) {
                continue;
            }
            nearest.insert((value, leak.destination), leak);
            let Some(inst) = value.as_inst() else { continue };
            for (index, operand) in (0..).zip(inst.operands()).filter(|(_, operand)| !operand.kind().is_constant()) {
                let loads = self.loads_through(inst, index, leak.loads);
                pending.extend(loads.map(|loads| (operand, Leak { loads, ..leak })));
            }
        }
        nearest
    }

    /// How far from an operand of `inst` that is which is `loads` away from its value, if the one leads to the other.
    fn loads_through(&self, inst: Inst<'ir>, operand: u32, loads: u8) -> Option<u8> {
        match Flow::of(inst, operand) {
            Flow::ToValue => Some(loads),
            Flow::IsLoadedFrom => {
                match Loaded::of(inst.ty(), self.integers_may_be_references, self.function.module()) {
                    Loaded::Number => None,
                    Loaded::Reference => Some(loads + 1),
                    Loaded::OwnedMemory => Some(loads.max(1)),
                }
            }
            Flow::ToCallee(call, index) => {
                let before = self.escape_at(call, index)?.to_result?;
                let may_be_owned_memory = !is_reference(call.ty()) && before > 0;
                Some(if may_be_owned_memory { before - 1 + loads.max(1) } else { before.saturating_add(loads) })
            }
            _ => None,
        }
    }

    fn escape_at(&self, call: Call<'ir>, index: u32) -> Option<ParameterEscape> {
        let escape = *(self.of_callee)(call)?.parameters.get(index as usize)?;
        escape.filter(|_| holds_gc_pointer(call.operand(index).ty()))
    }

    /// Each operand that leaves the function.
    fn exits(&self) -> Vec<(Value<'ir>, Leak<'ir>)> {
        let cfg = Cfg::new(self.function);
        let never_returns = cfg.blocks_that_never_return();
        let has_setjmp = self.function.instructions().filter_map(|inst| inst.as_call()).any(returns_twice);
        let mut exits = Vec::new();
        for id in cfg.ids() {
            let away =
                if never_returns[id.index()] && !has_setjmp { Destination::Exception } else { Destination::Heap };
            for culprit in cfg.block(id).instructions() {
                let thrown = if has_setjmp || culprit.kind() != Kind::Call { away } else { Destination::Exception };
                for (index, operand) in (0..).zip(culprit.operands()).filter(|it| !it.1.kind().is_constant()) {
                    let mut exit = |destination, loads: Option<u8>| {
                        exits.extend(loads.map(|loads| (operand, Leak { destination, loads, culprit })));
                    };
                    match Flow::of(culprit, index) {
                        Flow::Away(loads) => exit(away, Some(loads)),
                        Flow::ToResult => exit(Destination::Result, Some(0)),
                        Flow::ToCallee(call, index) => {
                            let escape = self.escape_at(call, index).unwrap_or(ParameterEscape::EVERYWHERE);
                            exit(away, escape.to_heap);
                            exit(thrown, escape.to_exception);
                        }
                        Flow::Nowhere | Flow::ToValue | Flow::IsLoadedFrom => {}
                    }
                }
            }
        }
        exits
    }
}
