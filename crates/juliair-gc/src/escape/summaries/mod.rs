//! Inferring what each function may do, bottom-up over the call graph.
//!
//! Every function starts as harmless, and gets worse until nothing changes. So recursion is no obstacle.

mod call_order;
mod flows;
mod freshness;

use std::collections::BTreeSet;

use juliair_core::dialect::{Behaviour, Intrinsic};
use juliair_core::ir::{Call, Function, HandleMap, Inst};
use juliair_core::{Error, PassContext};

pub(super) use self::call_order::CallOrder;
use self::flows::Flows;
use super::paths::ThrowingPaths;
use crate::contract::calls::{Callee, Collects, returns_twice};
use crate::contract::references::holds_gc_pointer;
use crate::contract::summaries::{Claim, FunctionSummary, ParameterEscape};

/// A function whose summary still changes after this many visits gets the worst one, which keeps the time linear.
const MOST_VISITS: u8 = 16;
/// Each parameter costs a walk, so any further ones escape.
const MOST_PARAMETERS: usize = 16;

/// What the functions of a module may do: collect, allocate, keep their arguments, or return a new object.
///
/// A function that a linker may replace has no summary, and a declaration has one only if it was
/// [imported](crate::SavedSummaries). The summaries describe the IR as it was when they were inferred.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::pass::inspect;
/// use juliair_gc::{Runtime, Summaries, parse_module};
///
/// let context = Context::create();
/// let module = parse_module(&context, "
///     define ptr addrspace(10) @last(ptr addrspace(10) %list) {
///       %tail = load ptr addrspace(10), ptr addrspace(10) %list
///       %result = call ptr addrspace(10) @last(ptr addrspace(10) %tail)
///       ret ptr addrspace(10) %tail
///     }", "example")?;
/// let summary = inspect(&module, &Runtime::julia("1.12")?, |cx| {
///     Summaries::infer(cx).map(|all| all.of(cx.module().function("last").unwrap()).cloned())
/// })?.unwrap();
/// assert!(!summary.may_collect);
/// assert_eq!(summary.parameters[0].map(|list| (list.to_heap, list.to_result)), Some((None, Some(1))));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
pub struct Summaries<'ir> {
    by_function: HandleMap<Function<'ir>, FunctionSummary>,
    integers_may_be_references: bool,
}

impl<'ir> Summaries<'ir> {
    /// Infers them for the module of `cx`, in time about linear in its size.
    ///
    /// # Errors
    /// If the summary that a declaration was given is malformed, or for another type.
    pub fn infer(cx: &PassContext<'ir>) -> Result<Self, Error> {
        Self::infer_in(&CallOrder::of(cx.module()), cx)
    }

    pub(super) fn infer_in(order: &CallOrder<'ir>, cx: &PassContext<'ir>) -> Result<Self, Error> {
        let integers_may_be_references = cx.has(Behaviour::INTEGERS_MAY_COPY_REFERENCES);
        let mut all = Self { by_function: HandleMap::default(), integers_may_be_references };
        for declared in cx.module().functions().into_iter().filter(|function| function.is_declaration()) {
            all.by_function.extend(Claim::of(declared)?.map(|summary| (declared, summary)));
        }
        let mut pending: BTreeSet<_> =
            (0..order.functions.len()).filter(|&it| order.functions[it].is_exact()).collect();
        let harmless =
            |&index: &usize| (order.functions[index], FunctionSummary::uniform(order.functions[index], true));
        all.by_function.extend(pending.iter().map(harmless));

        let (mut visits, mut next) = (vec![0; order.functions.len()], 0);
        // Each sweep goes on to the end, so that a function with many callees waits for all of them.
        while let Some(index) = pending.range(next..).next().or(pending.first()).copied() {
            pending.remove(&index);
            next = index + 1;
            let function = order.functions[index];
            let summary = match visits[index] < MOST_VISITS {
                true => all.summarize(function),
                false => FunctionSummary::uniform(function, false),
            };
            visits[index] = MOST_VISITS.min(visits[index] + 1);
            if all.by_function.get(&function) != Some(&summary) {
                all.by_function.insert(function, summary);
                pending.extend(order.callers[index].iter().filter(|&&caller| order.functions[caller].is_exact()));
            }
        }
        Ok(all)
    }

    /// The summary of a function, if it has one.
    pub fn of(&self, function: Function<'ir>) -> Option<&FunctionSummary> {
        self.by_function.get(&function)
    }

    /// That of the function which `call` runs.
    pub fn of_call(&self, call: Call<'ir>) -> Option<&FunctionSummary> {
        self.of(call.callee().filter(|callee| callee.signature() == call.signature())?)
    }

    /// How far the reference that `inst` yields escapes from its function, which has `paths`.
    pub(super) fn escape_of(&self, inst: Inst<'ir>, paths: &ThrowingPaths<'ir>) -> ParameterEscape {
        Flows { summaries: self, paths, module: inst.function().module() }.from(inst.value())
    }

    /// Gives a new function its summary. Its calls of itself count as unknown code.
    pub(super) fn add(&mut self, function: Function<'ir>) {
        let summary = self.summarize(function);
        self.by_function.insert(function, summary);
    }

    /// What `function` does, if its callees do what they are known to so far.
    fn summarize(&self, function: Function<'ir>) -> FunctionSummary {
        let paths = ThrowingPaths::of(function);
        let flows = Flows { summaries: self, paths: &paths, module: function.module() };
        let (may_collect, may_allocate) = self.effects(function);
        let mut walks = 0;
        let parameters = function.parameters().map(|parameter| {
            holds_gc_pointer(parameter.ty()).then(|| {
                walks += 1;
                if walks <= MOST_PARAMETERS { flows.from(parameter) } else { ParameterEscape::EVERYWHERE }
            })
        });
        FunctionSummary { may_collect, may_allocate, parameters: parameters.collect(), result: flows.origin(function) }
    }

    /// Whether `function` may collect, and whether it may allocate.
    fn effects(&self, function: Function<'ir>) -> (bool, bool) {
        let mut may_collect = false;
        for call in function.instructions().filter_map(|inst| inst.as_call()) {
            let callee = Callee::of(call);
            let (collects, allocates) = match (callee.collects(call), self.of_call(call)) {
                (Collects::Never, _) => continue,
                (collects, Some(known)) if !returns_twice(call) => {
                    (known.may_collect || collects == Collects::Surely, known.may_allocate)
                }
                _ => (true, callee != Callee::Julia(Intrinsic::Safepoint)),
            };
            if allocates {
                return (true, true);
            }
            may_collect |= collects;
        }
        (may_collect, false)
    }
}
