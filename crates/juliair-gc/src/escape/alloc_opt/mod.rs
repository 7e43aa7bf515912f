//! Removing allocations that do not escape, or moving them to the stack.
//!
//! Only finding the allocations can fail. Each is then analysed, given a `fate` from the `facts` of its
//! function, and rewritten from its list of uses. The `worklist` brings back an object that was stored in one that went.

mod facts;
mod fate;
mod inline_memory;
mod lifetime;
mod obstacles;
mod plain_data;
mod rewrite;
mod sink;
mod slots;
mod split;
mod stack;
mod stack_room;
mod worklist;

use juliair_core::dialect::Behaviour;
use juliair_core::ir::Function;
use juliair_core::{Changed, Error, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use self::facts::STEPS_PER_USE;
use self::fate::Fate;
pub(crate) use self::obstacles::Obstacles;
pub(super) use self::plain_data::{writes_no_hidden_reference, writes_plain_data};
use self::rewrite::Rewriter;
pub use self::sink::SinkAllocs;
use self::sink::Sinker;
pub(super) use self::sink::{SafePoints, merged_type, sink_all};
pub(super) use self::slots::kept_alignment;
pub(super) use self::stack::prologue;
pub(crate) use self::stack::redeclare;
pub(super) use self::stack_room::Recursion;
use super::allocation::Allocation;
use super::analysis::{EscapeAnalysis, Extent};
use super::remarks;

const REMARKS: &std::ffi::CStr = c"alloc-opt";

/// Removes allocations whose object does not escape, or moves them to the stack, whole or as
/// separate fields (`jl-alloc-opt`, Julia's `AllocOpt`).
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{AllocOpt, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "
///     declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
///     define i64 @box_and_unbox(ptr %task, ptr addrspace(10) %type, i64 %x) {
///       %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
///       store i64 %x, ptr addrspace(10) %box
///       %y = load i64, ptr addrspace(10) %box
///       ret i64 %y
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(AllocOpt::default()).add_llvm("sroa").run(&module)?;
/// assert!(module.to_string().contains("ret i64 %x"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct AllocOpt {
    exact_fields: Option<bool>,
}

impl AllocOpt {
    /// Sets whether objects split into their exact fields, references included. That removes more
    /// allocations than Julia does before 1.15; the default is to do what the dialect does.
    #[must_use]
    pub fn with_exact_fields(self, exact: bool) -> Self {
        Self { exact_fields: Some(exact) }
    }
}

impl Pass for AllocOpt {
    const INFO: PassInfo =
        PassInfo::new("jl-alloc-opt", "Remove allocations that do not escape, or move them to the stack")
            .with_alias("AllocOpt")
            .with_class_name("AllocOptPass")
            .with_options(&[OptionSpec::flag("exact-fields", "split objects into exact fields, references included")]);

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { exact_fields: options.flag("exact-fields") })
    }
}

impl FunctionPass for AllocOpt {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        optimise(function, self.exact_fields.unwrap_or(cx.has(Behaviour::SPLITS_EXACT_FIELDS)), None, cx)
    }
}

fn optimise<'ir>(
    function: Function<'ir>,
    exact_fields: bool,
    mut sinker: Option<Sinker<'ir>>,
    cx: &PassContext<'ir>,
) -> Result<Changed, Error> {
    let mut round = Allocation::all_in(function, cx)?;
    if round.is_empty() {
        return Ok(Changed::Nothing);
    }
    let mut rewriter = Rewriter::new(function, cx);
    let wants_remarks = cx.wants_remarks(REMARKS) || cx.wants_remarks(remarks::ESCAPE_ANALYSIS);
    while !round.is_empty() {
        // An object is usually allocated after those that it holds, which it may then release.
        for allocation in round.into_iter().rev() {
            let Some(size) = allocation.stack_size().filter(|_| !allocation.has_other_effects()) else { continue };
            if rewriter.has_replaced(allocation) {
                continue;
            }
            let extent = Extent { stops_at_escape: !wants_remarks, within: None };
            let uses = EscapeAnalysis::walk(allocation.call.value(), cx.module(), extent);
            rewriter.facts.budget.earn(STEPS_PER_USE * (uses.sites.len() + 1));
            let fate = Fate::of(allocation, &uses, exact_fields, &mut rewriter.facts);
            if wants_remarks {
                remarks::report_analysis(REMARKS, allocation, &uses, exact_fields, cx);
                fate.report(allocation, cx);
            }
            let Some(obstacle) = rewriter.carry_out(fate, allocation, size, &uses) else { continue };
            let waits = match &mut sinker {
                Some(sinker) => !sinker.sink(allocation, &mut rewriter),
                None => obstacle.is_store(),
            };
            if waits {
                rewriter.worklist.wait_for_release(allocation);
            }
        }
        round = rewriter.worklist.take_round();
    }
    Ok(rewriter.finish())
}
