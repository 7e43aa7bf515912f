//! The specialised copies of functions, called *workers*, and what they may cost.

use std::rc::Rc;

use juliair_core::PassContext;
use juliair_core::ir::{
    Attr, Attributes, Builder, Call, Function, HandleMap, HandleSet, Inst, List, Module, Place, TailKind, Type, Value,
};

use super::blueprint::BlueprintKey;
use super::body::Body;
use super::known::Code;
use super::shape::Piece;
use crate::contract::calls::is_required_tail_call;
use crate::contract::summaries::Claim;
use crate::escape::budget::Budget;

/// What a worker does instead of taking or returning an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Duty<'ir> {
    /// It takes `inputs` in the place of a parameter, and replies with `outputs`.
    TakesFields { index: u32, code: Code<'ir>, inputs: Vec<Piece<'ir>>, outputs: Vec<Piece<'ir>>, keeps: bool },
    /// It takes the references that it read from the array which a parameter points to.
    TakesReferences { index: u32 },
    /// It replies with the fields of its new object. If `is_mixed`, it also says whether there is one.
    ReturnsFields { outputs: Vec<Piece<'ir>>, is_mixed: bool },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Request<'ir> {
    pub(super) original: Function<'ir>,
    pub(super) blueprint: BlueprintKey<'ir>,
    pub(super) duty: Duty<'ir>,
}

pub(super) struct Workers<'ir> {
    by_request: HandleMap<Request<'ir>, Function<'ir>>,
    /// The parameters, or else the results, for which a worker was made and did not lose its allocation.
    failures: HandleSet<(Function<'ir>, Option<u32>, BlueprintKey<'ir>)>,
    /// In the order in which they were made, each with its size.
    pub(super) made: Vec<(Function<'ir>, Request<'ir>, usize)>,
    /// The instructions by which the module may still grow.
    pub(super) growth: Budget,
    /// The functions that are half rewritten, and so cannot be copied.
    pub(super) unfinished: HandleSet<Function<'ir>>,
    bodies: HandleMap<Function<'ir>, Rc<Body<'ir>>>,
}

impl<'ir> Workers<'ir> {
    pub(super) fn new(growth: usize) -> Self {
        let (by_request, failures, made, unfinished, bodies) = Default::default();
        Self { by_request, failures, made, growth: Budget::new(growth), unfinished, bodies }
    }

    pub(super) fn body(&mut self, function: Function<'ir>) -> Rc<Body<'ir>> {
        Rc::clone(self.bodies.entry(function).or_insert_with(|| Rc::new(Body::of(function))))
    }

    pub(super) fn forget_body(&mut self, function: Function<'ir>) {
        self.bodies.remove(&function);
    }

    pub(super) fn get(&self, request: &Request<'ir>) -> Option<Function<'ir>> {
        self.by_request.get(request).copied()
    }

    pub(super) fn has_failed(&self, function: Function<'ir>, parameter: Option<u32>, key: &BlueprintKey<'ir>) -> bool {
        !self.failures.is_empty() && self.failures.contains(&(function, parameter, key.clone()))
    }

    pub(super) fn failure_count(&self) -> usize {
        self.failures.len()
    }

    /// The instructions that must be copied to meet all of `requests`.
    pub(super) fn cost_of(&mut self, requests: &[Request<'ir>]) -> usize {
        let missing: List<_> = requests.iter().filter(|request| !self.by_request.contains_key(request)).collect();
        missing.into_iter().map(|request| self.body(request.original).size).sum()
    }

    /// Copies a function, which is unfinished until the caller says otherwise.
    pub(super) fn add(&mut self, request: Request<'ir>, dropped: Option<u32>, added: &[Type<'ir>]) -> Function<'ir> {
        let (original, size) = (request.original, self.body(request.original).size);
        let worker = original.add_variant(dropped, added);
        // LLVM adds a number. Backtraces and reports then name the source's function.
        worker.set_name(original.name_bytes());
        worker.set_attributes(without_promises(worker.attributes(), worker.parameter_count(), worker.module()));
        Claim::remove(worker);
        self.growth.spend(size);
        self.unfinished.insert(worker);
        self.by_request.insert(request.clone(), worker);
        self.made.push((worker, request, size));
        worker
    }

    /// Erases the workers from the `first` on, since that for `failed` is of no use.
    pub(super) fn abandon(&mut self, first: usize, failed: Request<'ir>, cx: &PassContext<'ir>) {
        self.erase(first, |_| true, cx);
        let parameter = if let Duty::TakesFields { index, .. } = failed.duty { Some(index) } else { None };
        self.failures.insert((failed.original, parameter, failed.blueprint));
        cx.count("workers abandoned", 1);
    }

    /// Erases those from the `first` on that only one another call.
    pub(super) fn erase_unused(&mut self, first: usize, cx: &PassContext<'ir>) {
        let mut unused: HandleSet<_> = self.made[first..].iter().map(|made| made.0).collect();
        let is_called = |worker: &Function<'ir>| worker.calls().any(|call| !unused.contains(&call.function()));
        let mut pending: Vec<_> = self.made[first..].iter().map(|made| made.0).filter(is_called).collect();
        while let Some(worker) = pending.pop() {
            if unused.remove(&worker) {
                pending.extend(worker.calls_made().map(|(_, callee)| callee));
            }
        }
        self.erase(first, |worker| unused.contains(&worker), cx);
    }

    fn erase(&mut self, first: usize, goes: impl Fn(Function<'ir>) -> bool, cx: &PassContext<'ir>) {
        for (worker, request, size) in self.made.extract_if(first.., |made| goes(made.0)) {
            self.by_request.remove(&request);
            self.bodies.remove(&worker);
            self.unfinished.remove(&worker);
            self.growth.earn(size);
            cx.erase_global(*worker);
        }
    }
}

/// Each call of `original` with its copy in `worker`, which has not been changed yet.
pub(super) fn copied_calls<'ir>(
    original: Function<'ir>,
    worker: Function<'ir>,
) -> impl Iterator<Item = (Call<'ir>, Call<'ir>)> {
    let calls_in = |function: Function<'ir>| function.instructions().filter_map(|inst| inst.as_call());
    calls_in(original).zip(calls_in(worker))
}

/// A call of `worker` just before `call` and like it, without the argument at `dropped` and with `added` last.
pub(super) fn call_of<'ir>(
    worker: Function<'ir>,
    call: Call<'ir>,
    dropped: Option<u32>,
    added: &[Value<'ir>],
) -> Call<'ir> {
    let module = worker.module();
    let kept: List<u32> = (0..call.argument_count()).filter(|&index| Some(index) != dropped).collect();
    let arguments: List<_> = kept.iter().map(|&index| call.operand(index)).chain(added.iter().copied()).collect();
    let new = Builder::before(call.inst()).call_like(call, worker.signature(), worker.value(), &arguments, |_| true);
    let parameters = (0..).zip(kept).map(|(to, from)| (Place::Parameter(to), Place::Parameter(from)));
    let places = parameters.chain([Place::Function, Place::Return].map(|place| (place, place)));
    let copy = |all: Attributes<'ir>, (to, from)| all.with(module, to, &call.attributes().at(from));
    new.set_attributes(without_promises(places.fold(Attributes::default(), copy), new.argument_count(), module));
    // The worker may be given stack memory, and code may follow it.
    if new.tail_kind() == TailKind::Tail {
        new.set_tail_kind(if is_required_tail_call(call.inst()) { TailKind::MustTail } else { TailKind::None });
    }
    new
}

/// A worker writes its caller's memory, and may return null for an object.
fn without_promises<'ir>(attributes: Attributes<'ir>, parameters: u32, module: Module<'ir>) -> Attributes<'ir> {
    let of_function = [Attr::Memory, Attr::AllocKind, Attr::AllocSize, Attr::Speculatable, Attr::NoSync, Attr::NoFree];
    let of_result = [Attr::NonNull, Attr::Dereferenceable, Attr::NoAlias];
    let all =
        of_function.map(|attr| (Place::Function, attr)).into_iter().chain(of_result.map(|it| (Place::Return, it)));
    all.chain((0..parameters).map(|index| (Place::Parameter(index), Attr::Returned)))
        .fold(attributes, |rest, (place, attr)| rest.without_kind(module, place, attr))
}

/// Marks an allocation that a worker must lose. The copies that sinking makes of it have the mark too.
const CONDEMNED: &str = "gc.condemned";

pub(super) fn condemn(allocation: Inst<'_>) {
    let module = allocation.function().module();
    allocation.set_metadata(module.metadata_kind(CONDEMNED), Some(module.metadata_node(&[])));
}

/// Takes the marks off again, and returns the allocations that had one.
pub(super) fn take_survivors(worker: Function<'_>) -> List<Call<'_>> {
    let kind = worker.module().metadata_kind(CONDEMNED);
    let marked = worker.instructions().filter(|inst| inst.metadata(kind).is_some());
    marked.inspect(|inst| inst.set_metadata(kind, None)).filter_map(|inst| inst.as_call()).collect()
}
