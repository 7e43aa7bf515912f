//! The blocks from which a function can only throw, and the calls whose errors it may catch.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Attr, Call, HandleSet, Inst, IntPredicate, Kind, Place, Value};

use super::harmless;
use crate::contract::symbols::{callee_name, runtime_name};

/// The functions that do not return, and do not throw either.
pub(super) const EXITS: &[&str] =
    &["abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "jl_exit", "ijl_exit"];

/// What a function's own code says. A callee that never returns is taken to throw, until its code shows otherwise.
pub(super) struct ErrorPaths<'ir> {
    only_throws: Vec<bool>,
    /// Where errors arrive; `None` if that cannot be told.
    catch_blocks: Vec<Option<BlockId>>,
    under_handler: HandleSet<Inst<'ir>>,
}

impl<'ir> ErrorPaths<'ir> {
    pub(super) fn new(cfg: &Cfg<'ir>) -> Self {
        let (mut catch_blocks, mut goes_on) = (Vec::new(), vec![false; cfg.len()]);
        for id in cfg.ids() {
            for call in calls(cfg, id) {
                if call.kind() == Kind::Invoke {
                    catch_blocks.push(cfg.successors(id).last().copied());
                }
                if enters_handler(call) {
                    let catch_block = second_return(call, id, cfg);
                    goes_on[id.index()] |= catch_block.is_none();
                    catch_blocks.push(catch_block);
                }
                goes_on[id.index()] |= callee_name(call).is_some_and(|name| EXITS.contains(&name.as_str()));
            }
        }
        let under_handler = if catch_blocks.is_empty() { HandleSet::default() } else { under_handlers(cfg) };
        Self { only_throws: spread_from_throws(cfg, &goes_on), catch_blocks, under_handler }
    }

    /// Whether every path from a block ends in a throw.
    pub(super) fn only_throws(&self, block: BlockId) -> bool {
        self.only_throws[block.index()]
    }

    /// Whether some handler can do more than pass an error on, as that of a `finally` does.
    pub(super) fn catches(&self) -> bool {
        self.catch_blocks.iter().any(|block| block.is_none_or(|block| !self.only_throws(block)))
    }

    pub(super) fn catch_blocks(&self) -> impl Iterator<Item = BlockId> {
        self.catch_blocks.iter().flatten().copied()
    }

    pub(super) fn is_under_handler(&self, call: Call<'ir>) -> bool {
        self.under_handler.contains(&call.inst()) || call.kind() == Kind::Invoke
    }

    /// Whether errors arrive somewhere that cannot be told.
    pub(super) fn has_hidden_catch(&self) -> bool {
        self.catch_blocks.contains(&None)
    }

    /// The first instruction under a handler that may raise a signal which Julia throws as an error.
    pub(super) fn first_fault(&self, cfg: &Cfg<'ir>) -> Option<Inst<'ir>> {
        if self.under_handler.is_empty() {
            return None;
        }
        let mut all = cfg.ids().flat_map(|id| cfg.block(id).instructions());
        all.find(|inst| self.under_handler.contains(inst) && may_fault(*inst))
    }
}

pub(super) fn calls<'ir>(cfg: &Cfg<'ir>, id: BlockId) -> impl Iterator<Item = Call<'ir>> + use<'ir> {
    cfg.block(id).instructions().filter_map(|inst| inst.as_call())
}

/// A loop may run for ever although its only exit is an error, so no block of a cycle is reached.
fn spread_from_throws(cfg: &Cfg<'_>, goes_on: &[bool]) -> Vec<bool> {
    let throws = |&id: &BlockId| matches!(cfg.block(id).terminator().kind(), Kind::Unreachable | Kind::Resume);
    let mut pending: Vec<_> = cfg.ids().filter(throws).collect();
    let mut open_edges: Vec<_> = cfg.ids().map(|id| cfg.successors(id).len()).collect();
    let mut only_throws = vec![false; cfg.len()];
    while let Some(id) = pending.pop() {
        if goes_on[id.index()] {
            continue;
        }
        only_throws[id.index()] = true;
        for &predecessor in cfg.predecessors(id) {
            open_edges[predecessor.index()] -= 1;
            if open_edges[predecessor.index()] == 0 {
                pending.push(predecessor);
            }
        }
    }
    only_throws
}

/// Raw memory may be read-only, a divisor zero, and any call may overflow the stack.
fn may_fault(inst: Inst<'_>) -> bool {
    let is_raw = |pointer: Value<'_>| {
        !matches!(pointer.ty().address_space(), Some(address_space::TRACKED | address_space::DERIVED))
            && pointer.underlying_object().kind() != Kind::Alloca
    };
    match inst.kind() {
        Kind::Load => is_raw(inst.operand(0)) && inst.operand(0).kind() != Kind::GlobalVariable,
        Kind::AtomicRmw | Kind::CmpXchg | Kind::VaArg => is_raw(inst.operand(0)),
        Kind::Store => is_raw(inst.operand(1)),
        Kind::UDiv | Kind::SDiv | Kind::URem | Kind::SRem => matches!(inst.operand(1).as_i64(), None | Some(0 | -1)),
        Kind::Alloca => true,
        _ => inst.as_call().is_some_and(|call| {
            let is_marker = || call.callee().is_some_and(|callee| callee.name_starts_with("llvm.lifetime."));
            let touches_memory = inst.has_side_effects() || inst.may_read_memory();
            let is_instruction = call.callee().is_some_and(harmless::is_intrinsic) && (!touches_memory || is_marker());
            !is_instruction && !enters_handler(call) && handlers_left(call) == 0
        }),
    }
}

pub(super) fn enters_handler(call: Call<'_>) -> bool {
    call.attribute(Place::Function, Attr::ReturnsTwice).is_some()
        || call.intrinsic() == Some(Intrinsic::ExceptEnter)
        || callee_name(call).is_some_and(|name| name.ends_with("setjmp"))
}

/// How many handlers a call surely leaves.
fn handlers_left(call: Call<'_>) -> u64 {
    match callee_name(call).as_deref().and_then(runtime_name) {
        Some("pop_handler" | "pop_handler_noexcept") => {
            call.arguments().last().and_then(|count| count.as_i64()?.try_into().ok()).unwrap_or(0)
        }
        _ => 0,
    }
}

/// Where a block goes when its `setjmp` returns again, if its branch compares the result with 0.
fn second_return<'ir>(setjmp: Call<'ir>, block: BlockId, cfg: &Cfg<'ir>) -> Option<BlockId> {
    let (branch, &[if_true, if_false]) = (cfg.block(block).terminator(), cfg.successors(block)) else { return None };
    let test = branch.try_operand(0)?.as_inst().filter(|test| test.kind() == Kind::ICmp)?;
    if branch.kind() != Kind::Br || test.operand(0) != setjmp.value() || !test.operand(1).is_null() {
        return None;
    }
    match test.int_predicate()? {
        IntPredicate::Eq => Some(if_false),
        IntPredicate::Ne => Some(if_true),
        _ => None,
    }
}

/// Counts the open handlers along each path, and where paths disagree takes the most.
fn under_handlers<'ir>(cfg: &Cfg<'ir>) -> HandleSet<Inst<'ir>> {
    let mut found = HandleSet::default();
    let (mut at_start, mut at_end) = (vec![0u64; cfg.len()], vec![0; cfg.len()]);
    let most_arriving =
        |id, at_end: &[u64]| cfg.predecessors(id).iter().map(|from| at_end[from.index()]).max().unwrap_or(0);
    for id in cfg.ids() {
        let mut open = most_arriving(id, &at_end);
        at_start[id.index()] = open;
        for inst in cfg.block(id).instructions() {
            if open > 0 {
                found.insert(inst);
            }
            if let Some(call) = inst.as_call() {
                open = open.saturating_sub(handlers_left(call)) + u64::from(enters_handler(call));
            }
        }
        at_end[id.index()] = open;
    }
    if cfg.ids().any(|id| most_arriving(id, &at_end) > at_start[id.index()]) {
        // A handler stays open round a loop.
        found.extend(cfg.ids().flat_map(|id| cfg.block(id).instructions()));
    }
    found
}
