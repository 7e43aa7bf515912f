//! The pass that puts a poll on each loop and each chain of tail calls that has none.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Collector, Intrinsic, Poll, ThreadState};
use juliair_core::ir::{
    Attr, Block, Builder, Call, Function, HandleMap, HandleSet, Inst, Kind, MemoryEffects, Module, Place, TailKind,
};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo, RemarkKind};

use super::cycles::Cycles;
use super::{NO_POLLS, PLACED};
use crate::builder::misuse::Quiet;
use crate::contract::calls::{is_intrinsic, is_leaf, is_required_tail_call, is_safepoint, is_thunk};
use crate::contract::coroutines::is_suspension;
use crate::runtime::custom::declarations::{declare, restate_attributes};
use crate::runtime::custom::hooks::required_collector;
use crate::runtime::custom::thread::marked_parameter;
use crate::runtime::custom::uses::check_use;

pub(in crate::builder) struct PlacePolls;

impl Pass for PlacePolls {
    const INFO: PassInfo =
        PassInfo::new("jl-place-polls", "Put a poll on each loop and each chain of tail calls").required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        if *required_collector(options.runtime(), "the pass")?.poll() == Poll::None {
            return Err(Error::new(ErrorKind::Option, "polls are to be placed, but the collector has `Poll::None`")
                .with_remedy("describe its poll with `Collector::with_poll`, or do not ask for polls"));
        }
        Ok(Self)
    }
}

impl ModulePass for PlacePolls {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let collector = required_collector(cx.runtime(), "the pass")?;
        let safepoint = declare(module, Intrinsic::Safepoint)?;
        let (intrinsics, mut functions): (Vec<_>, Vec<_>) =
            module.functions().into_iter().partition(|it| is_intrinsic(*it));
        for function in intrinsics {
            function.users().try_for_each(|user| check_use(function, user, Some(collector)))?;
        }
        functions.retain(|function| !function.is_declaration());
        let silent = never_collecting(&functions, collector);
        let chains = Chains::new(&functions);
        let may_return_addresses = module.intrinsic(Intrinsic::PointerFromObjref).is_some_and(|getter| {
            getter.calls().any(|address| address.users().any(|user| user.kind() != Kind::PtrToInt))
        });

        let mut places = Vec::new();
        for &function in functions.iter().filter(|it| !silent.contains(it) && !has_opted_out(**it)) {
            let needs = needs(function, &chains);
            if needs.is_empty() {
                continue;
            }
            if let Some(reason) = obstacle(function, collector) {
                needs.iter().for_each(|need| withhold(need.at(), reason, cx));
                continue;
            }
            choose(&needs, &Quiet::of(function, may_return_addresses, cx), &mut places, cx);
        }
        if places.is_empty() {
            return Ok(Changed::Nothing);
        }
        let unused = module.pointer_type(0).null();
        let polls: Vec<_> = places.iter().map(|&next| Builder::before(next).call(safepoint.get(), &[unused])).collect();
        restate_attributes(safepoint.get());
        for poll in &polls {
            poll.add_attributes(Place::Function, &[module.string_attribute(PLACED, "")]);
        }
        cx.count("polls placed", polls.len());
        Ok(Changed::Instructions)
    }
}

/// Something that may go on for ever without a poll.
enum Need<'ir> {
    /// The back edges to `header`.
    Loop {
        header: Block<'ir>,
        latches: Vec<Block<'ir>>,
    },
    TailCall(Call<'ir>),
}

impl<'ir> Need<'ir> {
    fn at(&self) -> Inst<'ir> {
        match self {
            Self::Loop { header, .. } => header.terminator(),
            Self::TailCall(call) => call.inst(),
        }
    }
}

/// Every cycle has an edge to a block that is no later in reverse postorder, also one that is entered in several places.
fn needs<'ir>(function: Function<'ir>, chains: &Chains<'ir>) -> Vec<Need<'ir>> {
    let cfg = Cfg::new(function);
    let is_poll = |inst: Inst<'ir>| inst.as_call().and_then(Call::intrinsic) == Some(Intrinsic::Safepoint);
    let polls: Vec<_> = cfg.ids().map(|block| cfg.block(block).instructions().any(is_poll)).collect();
    let tail_calls: Vec<_> =
        cfg.ids().map(|block| tail_call(cfg.block(block)).filter(|&call| chains.may_close(call))).collect();
    let calls_on: Vec<_> = tail_calls.iter().map(Option::is_some).collect();
    let cycles = Cycles::new(&cfg, &polls, &calls_on, |_, _| false);

    let mut needs = Vec::new();
    for block in cfg.ids() {
        let is_latch = |from: &&BlockId| **from >= block && cycles.contains_edge(**from, block);
        let mut latches: Vec<_> = cfg.predecessors(block).iter().filter(is_latch).map(|&it| cfg.block(it)).collect();
        latches.dedup();
        if !latches.is_empty() {
            needs.push(Need::Loop { header: cfg.block(block), latches });
        }
        if let Some(call) = tail_calls[block.index()].filter(|_| cycles.contains_edge(block, BlockId::ENTRY)) {
            needs.push(Need::TailCall(call));
        }
    }
    needs
}

/// Adds to `places` the instructions before which polls go.
fn choose<'ir>(needs: &[Need<'ir>], quiet: &Quiet<'ir>, places: &mut Vec<Inst<'ir>>, cx: &PassContext<'ir>) {
    const REASON: &str = "a barrier, a new object or a raw address counts on there being no safepoint";
    let mut has_poll: HandleMap<Block<'ir>, bool> = HandleMap::default();
    let mut poll_in = |block: Block<'ir>| {
        *has_poll.entry(block).or_insert_with(|| {
            let mut backwards = std::iter::successors(block.last(), |inst| inst.previous());
            // Nothing may come between a tail call and what ends its block.
            let is_place = |inst: &Inst<'ir>| !inst.is_terminator() || tail_call(block).is_none();
            let place = backwards.find(|inst| quiet.allows_safepoint(*inst) && is_place(inst));
            places.extend(place);
            place.is_some()
        })
    };
    for need in needs {
        let is_met = match need {
            // Each way into the loop passes its header, which one poll there spares the code of many.
            Need::Loop { header, latches } if latches.len() > 1 && poll_in(*header) => true,
            Need::Loop { header, latches } => {
                latches.iter().filter(|&&latch| !poll_in(latch)).count() == 0 || poll_in(*header)
            }
            Need::TailCall(call) => poll_in(call.block()),
        };
        if !is_met {
            withhold(need.at(), REASON, cx);
        }
    }
}

fn withhold<'ir>(at: Inst<'ir>, reason: &'static str, cx: &PassContext<'ir>) {
    cx.count("polls withheld", 1);
    cx.remark(RemarkKind::Missed, c"polls", "Withheld Poll", at, |remark| {
        remark.text("no poll is placed here, because ").text(reason)
    });
}

/// The call that ends `block` if it may collect, and is marked to become a jump.
fn tail_call(block: Block<'_>) -> Option<Call<'_>> {
    let end = block.terminator();
    let call = end.previous()?.as_call().filter(|call| is_safepoint(call.inst()) && call.intrinsic().is_none())?;
    let returns = |block: Block<'_>| block.insertion_point().is_some_and(|first| first.kind() == Kind::Ret);
    let is_last = end.kind() == Kind::Ret || end.kind() == Kind::Br && block.successors().into_iter().all(returns);
    (is_required_tail_call(call.inst()) || call.tail_kind() == TailKind::Tail && is_last).then_some(call)
}

/// The functions that make tail calls, each with its place in the module.
struct Chains<'ir>(HandleMap<Function<'ir>, usize>);

impl<'ir> Chains<'ir> {
    fn new(functions: &[Function<'ir>]) -> Self {
        let links = functions.iter().filter(|function| function.blocks().any(|block| tail_call(block).is_some()));
        Self(links.copied().zip(0..).collect())
    }

    /// Every circle of tail calls has one that is unknown, or that goes to a function which is no later than its own.
    fn may_close(&self, call: Call<'ir>) -> bool {
        let Some(callee) = call.callee().filter(|it| !it.is_declaration() && !it.is_interposable()) else {
            return true;
        };
        self.0.get(&callee).is_some_and(|place| *place <= self.0[&call.function()])
    }
}

fn has_opted_out(function: Function<'_>) -> bool {
    function.string_attribute(NO_POLLS).is_some() || function.has_attribute(Attr::Naked) || is_thunk(function)
}

/// Why a function that should poll cannot.
fn obstacle(function: Function<'_>, collector: &Collector) -> Option<&'static str> {
    if *collector.thread_state() == ThreadState::Argument && marked_parameter(function).is_none() {
        Some("no parameter is marked as the thread's state")
    } else if function.signature().is_variadic() && collector.callee_roots_arguments() {
        Some("nothing roots its variadic arguments")
    } else if function.calls_made().any(|(call, _)| is_suspension(call)) {
        Some("the function is a coroutine")
    } else {
        None
    }
}

/// The functions that someone believes never to collect, the collector's own, and all that they may call.
fn never_collecting<'ir>(functions: &[Function<'ir>], collector: &Collector) -> HandleSet<Function<'ir>> {
    let mut hooks = vec![collector.allocator()];
    hooks.extend(collector.size_classes().map(|(name, _)| name));
    hooks.extend(collector.globals());
    if let Poll::Call(name) | Poll::Flag { function: name, .. } = collector.poll() {
        hooks.push(name);
    }
    let calls_of = |function: Function<'ir>| function.instructions().filter_map(|inst| inst.as_call());
    let (mut pending, mut calls) = (Vec::new(), Vec::new());
    // By signature, those that an indirect call may reach.
    let mut callbacks: HandleMap<_, Vec<Function<'ir>>> = HandleMap::default();
    for &function in functions {
        let may_poll =
            function.attributes().memory_effects().contains(MemoryEffects::READ | MemoryEffects::INACCESSIBLE);
        if is_leaf(function) || function.is_named_any(&hooks) || !may_poll {
            pending.push(function);
        }
        if function.calls().count() < function.uses().len() {
            callbacks.entry(function.signature()).or_default().push(function);
        }
        calls.extend(calls_of(function).filter(|call| !is_safepoint(call.inst())));
    }
    let mut silent = HandleSet::default();
    loop {
        for call in calls.drain(..) {
            match call.callee() {
                Some(callee) => pending.push(callee),
                None => pending.extend(callbacks.remove(&call.signature()).unwrap_or_default()),
            }
        }
        let Some(function) = pending.pop() else { return silent };
        if silent.insert(function) {
            calls.extend(calls_of(function));
        }
    }
}
