//! One function's blocks and calls, as plain data.

use juliair_core::RemarkReport;
use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::ir::{Call, Function, Global, HandleSet, Kind, Location};
use smallvec::SmallVec;

use super::allocators::Allocator;
use super::callees::{CallTarget, CallTargets};
use super::constants::{allocated_type, looked_up};
use super::error_paths::{ErrorPaths, calls, enters_handler};
use super::finding::SourceFrame;
use super::harmless;
use super::inlined::{CallOrigin, InlinedMethod};
use super::names::{own_line, own_location, symbol};
use super::remarks::{Lowered, Remarks};
use crate::contract::symbols::callee_name;

#[derive(Clone, Debug, Default)]
pub(super) struct Body {
    pub(super) symbol: String,
    /// The method whose inlined code this is, if it is not the whole function.
    pub(super) inlined: Option<String>,
    /// Whether it gets a verdict, and is not only there to be called.
    pub(super) is_listed: bool,
    /// Whether a call from another module surely runs this code.
    pub(super) is_exported: bool,
    pub(super) frame_slots: u32,
    /// Whether errors arrive somewhere else than at a catch block.
    pub(super) has_hidden_catch: bool,
    /// Whether each path that does not return ends in one of the runtime's functions that throw.
    pub(super) throws_by_runtime: bool,
    /// In reverse postorder.
    pub(super) blocks: Vec<Block>,
    /// The calls in the order of their lines, and then any [`Effect::Faults`].
    pub(super) sites: Vec<Site>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub(super) successors: SmallVec<[usize; 2]>,
    pub(super) returns: bool,
    /// Whether the function's own code can only throw from here. Such blocks form no cycle.
    pub(super) only_throws: bool,
    pub(super) is_catch_block: bool,
}

/// A call that allocates, or whose callee has yet to be judged.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub(super) line: Option<String>,
    /// Empty unless they are asked for.
    pub(super) frames: Vec<SourceFrame>,
    /// The symbol of the allocated type, or of the function or binding that the runtime is given.
    pub(super) constant: Option<String>,
    pub(super) block: usize,
    /// Whether only `unreachable` follows, so that this is what must throw.
    pub(super) is_final: bool,
    pub(super) is_under_handler: bool,
    pub(super) effect: Effect,
}

#[derive(Clone, Debug)]
pub(super) enum Effect {
    Allocates {
        object: String,
        reason: String,
    },
    Calls(CallTarget),
    /// It may raise a signal. That counts only where the function itself catches the error.
    Faults,
}

pub(super) fn is_exported(global: Global<'_>) -> bool {
    global.has_name() && !global.has_local_linkage() && !global.is_interposable()
}

impl Site {
    fn at_entry(effect: Effect) -> Self {
        let block = BlockId::ENTRY.index();
        Self { line: None, frames: Vec::new(), constant: None, block, is_final: false, is_under_handler: false, effect }
    }
}

impl Body {
    /// Also returns each site's call, if it has one.
    pub(super) fn new<'ir>(
        function: Function<'ir>,
        callees: &CallTargets<'_, 'ir>,
        remarks: &Remarks<'_>,
        keeps_frames: bool,
    ) -> (Self, Vec<Option<Call<'ir>>>) {
        let cfg = Cfg::new(function);
        let paths = ErrorPaths::new(&cfg);
        let (mut blocks, mut throws_by_runtime) = (Vec::new(), true);
        for id in cfg.ids() {
            let successors: SmallVec<_> = cfg.successors(id).iter().map(|next| next.index()).collect();
            let throws = matches!(cfg.block(id).terminator().kind(), Kind::Unreachable | Kind::Resume);
            if throws {
                throws_by_runtime &= calls(&cfg, id).filter_map(callee_name).any(|name| harmless::always_throws(&name));
            }
            let returns = successors.is_empty() && !throws;
            blocks.push(Block { successors, returns, only_throws: paths.only_throws(id), is_catch_block: false });
        }
        paths.catch_blocks().for_each(|id| blocks[id.index()].is_catch_block = true);

        let mut sites = call_sites(&cfg, &paths, callees, remarks);
        mark_final_sites(&cfg, &paths, &mut sites);
        sites.extend(callees.implied_by(function).into_iter().map(|it| (Site::at_entry(Effect::Calls(it)), None)));
        let fault = paths.first_fault(&cfg);
        if let Some(inst) = fault {
            sites.push((Site { line: own_line(inst), is_under_handler: true, ..Site::at_entry(Effect::Faults) }, None));
        }
        for (site, call) in sites.iter_mut().filter(|_| keeps_frames) {
            let inst = if matches!(site.effect, Effect::Faults) { fault } else { call.map(|call| call.inst()) };
            site.frames = inst.map_or_else(Vec::new, SourceFrame::all_of);
        }
        let (sites, calls) = sites.into_iter().unzip();
        let body = Self {
            symbol: symbol(*function),
            inlined: None,
            is_listed: true,
            is_exported: is_exported(*function),
            frame_slots: remarks.frame_slots,
            has_hidden_catch: paths.has_hidden_catch(),
            throws_by_runtime,
            blocks,
            sites,
        };
        (body, calls)
    }

    /// A symbol that stands for other code.
    pub(super) fn calling(symbol: String, callees: Vec<CallTarget>) -> Self {
        let sites = callees.into_iter().map(|callee| Site::at_entry(Effect::Calls(callee))).collect();
        let blocks = vec![Block { returns: true, ..Block::default() }];
        Self { symbol, is_listed: true, blocks, sites, ..Self::default() }
    }

    /// For each method, the body as it is without the rest of the function's calls, handlers and throws.
    pub(super) fn inlined_parts(
        &self,
        function: Function<'_>,
        calls: &[Option<Call<'_>>],
        methods: &[InlinedMethod],
    ) -> Vec<Self> {
        let origins: Vec<_> = calls.iter().map(|call| call.map(CallOrigin::of)).collect();
        let handlers = function.instructions().filter_map(|inst| inst.as_call());
        let handlers = handlers.filter(|&call| enters_handler(call) || call.kind() == Kind::Invoke);
        let handlers: Vec<_> = handlers.map(CallOrigin::of).collect();
        let part = |method: &InlinedMethod| {
            let has_handler = handlers.iter().any(|handler| method.may_own(handler));
            let (mut blocks, mut sites) = (self.blocks.clone(), Vec::new());
            // The method has returned when its caller throws.
            let mut throws_itself: Vec<_> = blocks.iter().map(|block| !block.successors.is_empty()).collect();
            for (site, origin) in self.sites.iter().zip(&origins) {
                let is_own = origin.as_ref().map_or(has_handler, |origin| method.may_own(origin));
                if is_own {
                    sites.push(site.clone());
                }
                if site.is_final {
                    throws_itself[site.block] = is_own;
                }
            }
            for (block, throws_itself) in blocks.iter_mut().zip(throws_itself) {
                block.only_throws &= throws_itself;
                block.is_catch_block &= has_handler;
            }
            Self {
                symbol: self.symbol.clone(),
                inlined: Some(method.name.clone()),
                is_exported: false,
                has_hidden_catch: self.has_hidden_catch && has_handler,
                blocks,
                sites,
                ..*self
            }
        };
        methods.iter().map(part).collect()
    }
}

fn call_sites<'ir>(
    cfg: &Cfg<'ir>,
    paths: &ErrorPaths<'ir>,
    callees: &CallTargets<'_, 'ir>,
    remarks: &Remarks<'_>,
) -> Vec<(Site, Option<Call<'ir>>)> {
    let mut all: Vec<(Call<'ir>, BlockId, Option<Allocator>)> = Vec::new();
    for id in cfg.ids() {
        all.extend(calls(cfg, id).map(|call| (call, id, Allocator::of(call).filter(Allocator::is_known))));
    }
    all.sort_by_cached_key(|(call, ..)| own_location(call.inst()).map(Location::line));

    let catches = paths.catches();
    let mut lowered = Vec::new();
    for &(call, block, ref allocator) in &all {
        let is_on_error_path = paths.only_throws(block) && !(catches && paths.is_under_handler(call));
        lowered.extend(allocator.iter().map(|allocator| Lowered { call, allocator, is_on_error_path }));
    }
    let mut remarks = remarks.about(&lowered).into_iter();

    let mut sites = Vec::new();
    for &(call, block, ref allocator) in &all {
        let effects = match allocator {
            Some(allocator) => vec![allocation(allocator, remarks.next().flatten())],
            None => callees.of(call).into_iter().map(Effect::Calls).collect(),
        };
        for effect in effects {
            let constant = allocator.as_ref().map_or_else(|| looked_up(call), |it| allocated_type(call, it));
            let (line, is_under_handler) = (own_line(call.inst()), paths.is_under_handler(call));
            let site = Site { line, constant, block: block.index(), is_under_handler, ..Site::at_entry(effect) };
            sites.push((site, Some(call)));
        }
    }
    sites
}

fn mark_final_sites<'ir>(cfg: &Cfg<'ir>, paths: &ErrorPaths<'ir>, sites: &mut [(Site, Option<Call<'ir>>)]) {
    let with_sites: HandleSet<_> = sites.iter().filter_map(|&(_, call)| call).collect();
    let (mut is_dead_end, mut finals) = (vec![false; cfg.len()], HandleSet::default());
    for id in cfg.ids().rev().filter(|&id| paths.only_throws(id)) {
        let (kind, successors) = (cfg.block(id).terminator().kind(), cfg.successors(id));
        let after_return = if kind == Kind::Invoke { &successors[..1] } else { successors };
        if kind != Kind::Resume && after_return.iter().all(|next| is_dead_end[next.index()]) {
            let last = calls(cfg, id).filter(|call| with_sites.contains(call)).last();
            is_dead_end[id.index()] = last.is_none();
            finals.extend(last);
        }
    }
    for (site, call) in sites {
        site.is_final = call.is_some_and(|call| finals.contains(&call));
    }
}

fn allocation(allocator: &Allocator, remark: Option<&RemarkReport>) -> Effect {
    let field = |key| remark.and_then(|remark| remark.field(key));
    let mut object = field("Object").map_or_else(|| allocator.object(), str::to_owned);
    if let Some(bytes) = field("Bytes") {
        object += &format!(" of {bytes} bytes");
    }
    let mut reason = field("Reason").map_or_else(|| allocator.plain_reason(), str::to_owned);
    if let Some(line) = field("UseLine") {
        reason += &format!(" ({line})");
    }
    Effect::Allocates { object, reason }
}
