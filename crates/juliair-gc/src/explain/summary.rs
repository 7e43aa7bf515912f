//! The calls that are left in a module's functions, as plain data that outlives the module.

use juliair_core::analysis::{BlockId, Cfg};
use juliair_core::inkwell::module::Module;
use juliair_core::ir::{Call, Function, Kind, Location};
use juliair_core::{RemarkReport, Report, Runtime, inspect};

use super::allocators::Allocator;
use super::callees::{Callee, Callees};
use super::error_paths::{ErrorPaths, calls};
use super::harmless;
use super::names::{callee_name, own_line, own_location};
use super::remarks::{self, Lowered, Remarks};

/// What the functions of one module allocate and call, for an [`AllocationAnalysis`](crate::AllocationAnalysis).
///
/// It holds nothing of LLVM's, so it can outlive the module and move to another thread.
#[derive(Clone, Debug)]
pub struct AllocationSummary {
    pub(super) bodies: Vec<Body>,
}

#[derive(Clone, Debug)]
pub(super) struct Body {
    pub(super) symbol: String,
    /// Whether a call from another module surely runs this code.
    pub(super) is_exported: bool,
    pub(super) frame_slots: u32,
    pub(super) returns: bool,
    pub(super) catches: bool,
    /// Whether each path that does not return ends in one of the runtime's functions that throw.
    pub(super) throws_by_runtime: bool,
    /// The blocks from which the function's own code can only throw, in reverse postorder.
    pub(super) error_blocks: Vec<ErrorBlock>,
    /// In the order of their lines.
    pub(super) sites: Vec<Site>,
}

#[derive(Clone, Debug)]
pub(super) struct ErrorBlock {
    /// Those that are error blocks too.
    pub(super) predecessors: Vec<usize>,
    pub(super) is_entry: bool,
    pub(super) is_catch_block: bool,
}

/// A call that allocates, or whose callee has yet to be judged.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub(super) line: Option<String>,
    pub(super) error_block: Option<usize>,
    pub(super) is_under_handler: bool,
    pub(super) effect: Effect,
}

#[derive(Clone, Debug)]
pub(super) enum Effect {
    Allocates { object: String, reason: String },
    Calls(Callee),
}

impl AllocationSummary {
    /// The remarks that give allocations their types and reasons; see
    /// [`PassManager::keeping_remarks`](crate::PassManager::keeping_remarks).
    pub const REMARKS: &str = remarks::TOPIC;

    /// Reads a valid module as a pipeline has left it. `report` is that run's; without [`Self::REMARKS`] in it the
    /// same allocations are found, but with no types, reasons or frame sizes.
    pub fn of(module: &Module<'_>, report: &Report, runtime: &Runtime) -> Self {
        let mut remarks = Remarks::by_function(report);
        inspect(module, runtime, |cx| {
            let mut functions = cx.module().functions();
            functions.retain(|function| !function.is_declaration());
            let callees = Callees::new(&functions, cx);
            let mut bodies = Vec::new();
            for function in functions {
                let remarks = remarks.remove(function.name().as_str()).unwrap_or_default();
                bodies.push(Body::new(function, &callees, &remarks));
            }
            Self { bodies }
        })
    }
}

impl Body {
    fn new<'ir>(function: Function<'ir>, callees: &Callees<'ir>, remarks: &Remarks<'_>) -> Self {
        let cfg = Cfg::new(function);
        let paths = ErrorPaths::new(&cfg);
        let (mut returns, mut throws_by_runtime) = (false, true);
        for id in cfg.ids().filter(|&id| cfg.successors(id).is_empty()) {
            if matches!(cfg.block(id).terminator().kind(), Kind::Unreachable | Kind::Resume) {
                throws_by_runtime &= calls(&cfg, id).filter_map(callee_name).any(|name| harmless::always_throws(&name));
            } else {
                returns = true;
            }
        }
        let (error_blocks, numbers) = error_blocks(&cfg, &paths);
        Self {
            symbol: function.name(),
            is_exported: function.has_name() && !function.has_local_linkage() && !function.is_interposable(),
            frame_slots: remarks.frame_slots,
            returns,
            catches: paths.catches(),
            throws_by_runtime,
            error_blocks,
            sites: sites(&cfg, &paths, &numbers, callees, remarks),
        }
    }
}

/// The error blocks, and each block's index among them.
fn error_blocks(cfg: &Cfg<'_>, paths: &ErrorPaths<'_>) -> (Vec<ErrorBlock>, Vec<Option<usize>>) {
    let (mut blocks, mut numbers) = (Vec::new(), vec![None; cfg.len()]);
    for id in cfg.ids().filter(|&id| paths.only_throws(id)) {
        // They form no cycle, so the predecessors have their numbers.
        let predecessors = cfg.predecessors(id).iter().filter_map(|from| numbers[from.index()]).collect();
        numbers[id.index()] = Some(blocks.len());
        blocks.push(ErrorBlock { predecessors, is_entry: id == BlockId::ENTRY, is_catch_block: false });
    }
    for number in paths.catch_blocks().filter_map(|id| numbers[id.index()]) {
        blocks[number].is_catch_block = true;
    }
    (blocks, numbers)
}

fn sites<'ir>(
    cfg: &Cfg<'ir>,
    paths: &ErrorPaths<'ir>,
    error_blocks: &[Option<usize>],
    callees: &Callees<'ir>,
    remarks: &Remarks<'_>,
) -> Vec<Site> {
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
        sites.extend(effects.into_iter().map(|effect| Site {
            line: own_line(call.inst()),
            error_block: error_blocks[block.index()],
            is_under_handler: paths.is_under_handler(call),
            effect,
        }));
    }
    sites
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
