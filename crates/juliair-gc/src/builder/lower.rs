//! The one call from a front end's module to ordinary IR.

use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::TargetMachine;
use juliair_core::{Error, ErrorKind, OptionSpec, Options, Pass, PassInfo, PassManager, Registry, Report, Runtime};

use super::fast_calls::{FinishCalls, PinThread};
use super::last_optimizers;
use super::polls::{PlacePolls, PrunePolls, SpreadPolls};
use super::prepare::PrepareGc;
use super::stack_arguments::RelaxTailCalls;
use crate::addrspaces::{GcInvariantVerifier, PropagateAddrspaces, RemoveJuliaAddrspaces, RemoveNi};
use crate::escape::{AllocOpt, FoldWords, Licm, ProtectObjects, SinkAllocs, Specialize, StackBuffers};
use crate::explain::CountAllocs;
use crate::roots::{LateLowerGcFrame, MapRoots, PrepareReloads, RecordRoots, ReloadRoots, SplitReferences};
use crate::runtime::custom::hooks::required_collector;
use crate::runtime::custom::{ExpandRuntime, LowerThreadState, LowerWords};
use crate::runtime::julia::{FinalLowerGc, LowerPtls};
use crate::runtime::lowering_of;
use crate::summarize::Summarize;

/// `instcombine` deletes some of what protects an `alloca`, so each `sroa` needs that anew. And each `instcombine` needs
/// the protection of the loads whose addresses have come to be a choice.
const TIDY: &str = "jl-protect-objects,sroa,early-cse<memssa>,jl-fold-words,jl-protect-objects,instcombine,simplifycfg";

/// With these options, only the loops that ask for it are unrolled.
const SPREAD_POLLS: &str = "function(loop-simplify,jl-spread-polls,\
    loop-unroll<no-partial;no-peeling;no-profile-peeling;no-runtime;no-upperbound;full-unroll-max=0>,jl-spread-polls),";

/// Takes a module with tracked pointers to ordinary IR, for a JIT or an object file.
///
/// By default it first optimises: it inlines, removes the allocations that do not escape, moves
/// others to the paths where they do, and simplifies loops. Any pipeline of LLVM's may follow it,
/// but none that works across functions may come before, as it would not know what lowering adds.
/// For a collector with [stack maps](crate::Collector::with_stack_maps) or an
/// [argument area](crate::Collector::with_argument_area), such as juliair-heap, it runs LLVM's optimisers itself.
/// See the [crate's example](crate).
///
/// In pipeline text it is `jl-lower-gc`, with the options `unoptimized`, `check`, `polls`, `no-summaries` and
/// `count-allocations`, and needs a [`Collector`](crate::Collector).
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LowerGc {
    only_lowers: bool,
    is_checked: bool,
    places_polls: bool,
    lacks_summaries: bool,
    counts_allocations: bool,
}

impl LowerGc {
    /// Its name and options in pipeline text.
    pub const INFO: PassInfo = PassInfo::new("jl-lower-gc", "Optimise and lower a module for a collector of your own")
        .with_options(&[
            OptionSpec::flag("unoptimized", "only lower"),
            OptionSpec::flag("check", "prove with the root checker that no root or barrier is lost"),
            OptionSpec::flag("polls", "poll in each loop and chain of tail calls that may not allocate"),
            OptionSpec::flag("summaries", "see across calls; on by default"),
            OptionSpec::flag("count-allocations", "count how often each allocation runs, and print that at exit"),
        ]);

    /// Only lowers: every allocation stays, and so does every variable.
    pub fn unoptimized(self) -> Self {
        Self { only_lowers: true, ..self }
    }

    /// Has the root checker prove that each function's frame and barriers are right.
    pub fn checked(self) -> Self {
        Self { is_checked: true, ..self }
    }

    /// Puts a poll in each loop and each chain of tail calls that may go on without allocating. The allocator must
    /// then stop for a collection as a poll does.
    ///
    /// None goes where a barrier, a new object or a raw address counts on there being no safepoint. The [`Report`]
    /// counts those places as `polls withheld`. [`GcBuilder::mark_no_polls`](crate::GcBuilder::mark_no_polls) exempts a
    /// function.
    pub fn with_polls(self) -> Self {
        Self { places_polls: true, ..self }
    }

    /// Sees one function at a time, after inlining: no function is [specialised](Specialize), none is found to be a leaf,
    /// and [imported summaries](crate::SavedSummaries) are not used.
    pub fn without_summaries(self) -> Self {
        Self { lacks_summaries: true, ..self }
    }

    /// Has the program [count](CountAllocs) how often each allocation that is left runs.
    pub fn counting_allocations(self) -> Self {
        Self { counts_allocations: true, ..self }
    }

    /// Lowers `module`. Like inkwell's `run_passes`, this invalidates your handles to its functions
    /// and other values: look them up again afterwards.
    ///
    /// # Errors
    /// If the module is not valid, breaks a rule of tracked pointers, barriers or raw addresses, declares a function of the
    /// runtime with another type, or uses an intrinsic that another crate lowers.
    pub fn run(self, runtime: &Runtime, module: &Module<'_>) -> Result<Report, Error> {
        self.add_to(PassManager::new(runtime)).run(module)
    }

    /// [`LowerGc::run`] with a target machine, whose costs guide the optimisers.
    ///
    /// # Errors
    /// As [`LowerGc::run`].
    pub fn run_for(self, runtime: &Runtime, module: &Module<'_>, target: &TargetMachine) -> Result<Report, Error> {
        self.add_to(PassManager::new(runtime)).run_for(module, target)
    }

    /// Appends the passes to a pipeline of your own.
    pub fn add_to(self, manager: PassManager) -> PassManager {
        let mut registry = Registry::default();
        register(&mut registry);
        let passes = self.after_preparation(manager.runtime());
        // As a value, since text can name this pass only for a collector, and Rust may lower for Julia too.
        manager.add(PrepareGc).add_text_from(&registry, &passes)
    }

    /// What `jl-lower-gc<options>` stands for.
    fn expand(options: &str, runtime: &Runtime) -> Result<String, Error> {
        let name = Self::INFO.name();
        required_collector(runtime, &format!("`{name}`"))?;
        let options = Options::parse(&Self::INFO, options, runtime)?;
        if options.runtime() != runtime {
            return Err(Error::new(ErrorKind::Option, format!("`{name}` takes no policy"))
                .with_remedy("leave it out: the collector's description says which barrier there is"));
        }
        let is_on = |name| options.flag(name).unwrap_or_default();
        let lowering = Self {
            only_lowers: is_on("unoptimized"),
            is_checked: is_on("check"),
            places_polls: is_on("polls"),
            lacks_summaries: options.flag("summaries") == Some(false),
            counts_allocations: is_on("count-allocations"),
        };
        Ok(format!("{},{}", PrepareGc::INFO.name(), lowering.after_preparation(runtime)))
    }

    fn after_preparation(self, runtime: &Runtime) -> String {
        let lowering = self.lowering(runtime);
        let (place, prune) = if self.places_polls { ("jl-place-polls,", "jl-prune-polls,") } else { ("", "") };
        let has_area = runtime.collector().is_some_and(|collector| collector.argument_area().is_some());
        let (pin, finish) = if has_area { (",jl-pin-thread", "jl-finish-calls,") } else { ("", "") };
        let record = if has_stack_maps(runtime) { ",jl-record-roots" } else { "" };
        let last = format!("{finish}jl-relax-tail-calls{record}");
        // Those two have a last pass that must follow all of LLVM's.
        let is_last = has_area || has_stack_maps(runtime);
        if self.only_lowers {
            let coroutines = if is_last { ",coro-early,cgscc(coro-split),coro-cleanup" } else { "" };
            return format!("jl-gc-invariant-verifier,{place}{prune}{lowering}{pin}{coroutines},{last}");
        }
        let cleanup = match is_last {
            true => &last_optimizers::text(),
            false => "function(early-cse<memssa>,instcombine,simplifycfg,dse,adce)",
        };
        let spread = if self.places_polls { SPREAD_POLLS } else { "" };
        format!(
            "jl-gc-invariant-verifier,{place}{},{prune}{spread}{lowering}{pin},{cleanup},{last}",
            optimizers(runtime, !self.lacks_summaries)
        )
    }

    fn lowering(self, runtime: &Runtime) -> String {
        let late =
            if self.is_checked { "jl-late-lower-gc-frame<tuned;check>" } else { "jl-late-lower-gc-frame<tuned>" };
        let reload = if self.is_checked { "jl-reload-roots<check>" } else { "jl-reload-roots" };
        let reloading =
            if runtime.reloads_roots() { &["jl-prepare-reloads", "jl-split-references", reload][..] } else { &[] };
        let summarize = if self.is_checked { "jl-summarize<check>" } else { "jl-summarize" };
        let has_summaries = runtime.collector().is_some() && !self.only_lowers && !self.lacks_summaries;
        let summaries = if has_summaries { &[summarize][..] } else { &[] };
        let counts = if self.counts_allocations { &["jl-count-allocs"][..] } else { &[] };
        let maps = if has_stack_maps(runtime) { &["jl-map-roots"][..] } else { &[] };
        let runtime = lowering_of(runtime);
        let (before, after) = (runtime.before_roots(self.is_checked), runtime.after_roots());
        [counts, summaries, before, &["jl-remove-ni"], reloading, &[late], maps, after, &["jl-remove-addrspaces"]]
            .concat()
            .join(",")
    }
}

fn has_stack_maps(runtime: &Runtime) -> bool {
    runtime.collector().is_some_and(|collector| collector.stack_maps().is_some())
}

/// None of LLVM's passes here infers attributes or changes a signature: until frames exist, a function seems
/// neither to write the thread's state nor to need the parameter that holds it.
fn optimizers(runtime: &Runtime, has_summaries: bool) -> String {
    const ALLOC_OPT: &str = "jl-alloc-opt<exact-fields>";
    let last_removal = if lowering_of(runtime).allows_sinking() { "jl-sink-allocs" } else { ALLOC_OPT };
    [
        format!("function({TIDY})").as_str(),
        "jl-propagate-addrspaces",
        &format!("cgscc(devirt<4>(inline,function({TIDY},gvn))){}", if has_summaries { ",jl-specialize" } else { "" }),
        &format!(
            "function(if-changed({ALLOC_OPT},{TIDY}),jump-threading,correlated-propagation,reassociate,\
             if-loops(loop-mssa(loop-rotate,licm),jl-licm,loop(indvars,loop-deletion)),gvn,sccp,{TIDY},dse)"
        ),
        &format!("function(if-changed({last_removal},{TIDY}),if-changed(jl-stack-buffers,{TIDY}),adce)"),
    ]
    .join(",")
}

/// Registers `jl-lower-gc` and each pass that it names.
pub(crate) fn register(registry: &mut Registry) {
    registry
        .register::<PrepareGc, _>()
        .register::<GcInvariantVerifier, _>()
        .register::<PlacePolls, _>()
        .register::<PrunePolls, _>()
        .register::<SpreadPolls, _>()
        .register::<PinThread, _>()
        .register::<FinishCalls, _>()
        .register::<RelaxTailCalls, _>()
        .register::<ProtectObjects, _>()
        .register::<PropagateAddrspaces, _>()
        .register::<AllocOpt, _>()
        .register::<FoldWords, _>()
        .register::<Licm, _>()
        .register::<SinkAllocs, _>()
        .register::<ExpandRuntime, _>()
        .register::<Specialize, _>()
        .register::<StackBuffers, _>()
        .register::<Summarize, _>()
        .register::<CountAllocs, _>()
        .register::<RemoveNi, _>()
        .register::<PrepareReloads, _>()
        .register::<SplitReferences, _>()
        .register::<ReloadRoots, _>()
        .register::<LateLowerGcFrame, _>()
        .register::<MapRoots, _>()
        .register::<RecordRoots, _>()
        .register::<FinalLowerGc, _>()
        .register::<LowerWords, _>()
        .register::<LowerThreadState, _>()
        .register::<LowerPtls, _>()
        .register::<RemoveJuliaAddrspaces, _>()
        .register_pipeline(LowerGc::INFO.name(), LowerGc::expand);
}
