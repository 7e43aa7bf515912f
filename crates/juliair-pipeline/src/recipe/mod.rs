//! Which passes the pipeline has, in which order, for a dialect, level and options.
//!
//! The optimising stages come in two families, [`classic`] and [`modern`]; [`lowering`] holds the
//! last two stages of both.

mod classic;
mod lowering;
mod modern;

use juliair_core::dialect::{Behaviour, Dialect};

use crate::text::{function, nest};
use crate::{JuliaPipeline, Names, Stage, Switch};

/// One of Julia's passes: juliair's name, and that of the C++.
#[derive(Clone, Copy)]
struct JuliaPass(&'static str, &'static str);

const ALLOC_OPT: JuliaPass = JuliaPass("jl-alloc-opt", "AllocOpt");
const CPU_FEATURES: JuliaPass = JuliaPass("jl-cpu-features", "CPUFeatures");
const LICM: JuliaPass = JuliaPass("jl-licm", "JuliaLICM");
const MULTIVERSIONING: JuliaPass = JuliaPass("jl-multiversioning", "JuliaMultiVersioning");
const PROPAGATE_ADDRSPACES: JuliaPass = JuliaPass("jl-propagate-addrspaces", "PropagateJuliaAddrspaces");
const SIMD_LOOP: JuliaPass = JuliaPass("jl-lower-simdloop", "LowerSIMDLoop");
/// Text with the C++'s names is Julia's own pipeline, which lacks this pass.
const PROTECT_OBJECTS: JuliaPass = JuliaPass("jl-protect-objects", "");
/// The C++ has no such passes.
const COUNT_ALLOCS: JuliaPass = JuliaPass("jl-count-allocs", "jl-count-allocs");
const INDEX_TUPLES: JuliaPass = JuliaPass("jl-index-tuples", "jl-index-tuples");
const STACK_BUFFERS: JuliaPass = JuliaPass("jl-stack-buffers", "jl-stack-buffers");
const SPECIALIZE: JuliaPass = JuliaPass("jl-specialize", "jl-specialize");
const SINK_ALLOCS: JuliaPass = JuliaPass("jl-sink-allocs", "jl-sink-allocs");

/// LLVM's text would verify a fixpoint, which Julia's pipeline does not ask for.
const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";
const SIMPLIFY_CFG: &str = "simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup>";
const UNSWITCH: &str = "simple-loop-unswitch<nontrivial;trivial>";

pub(crate) struct Recipe<'a> {
    pipeline: &'a JuliaPipeline,
    dialect: Dialect,
    names: Names,
    level: u8,
}

impl<'a> Recipe<'a> {
    pub(crate) fn new(pipeline: &'a JuliaPipeline, dialect: Dialect, names: Names) -> Self {
        Self { pipeline, dialect, names, level: pipeline.level() }
    }

    pub(crate) fn whole(&self) -> String {
        // Before the warning could be turned off, it was always given.
        let warns = self.is_on(Switch::WarnMissedTransformations) || !self.has(Behaviour::PIPELINE_HAS_STAGE_SWITCHES);
        passes![
            "BeforeOptimization",
            self.stage(Stage::EarlySimplification),
            self.is_on(Switch::AlwaysInline) => "always-inline",
            self.stage(Stage::EarlyOptimization),
            self.sees_across_calls() => passes![function(self.julia(INDEX_TUPLES)), self.julia(SPECIALIZE)],
            self.each_function(passes![
                self.stage(Stage::LoopOptimization),
                self.stage(Stage::ScalarOptimization),
                self.sees_across_calls() && !self.is_on(Switch::LlvmOnly) => self.stack_buffers(),
                self.level >= 2 => self.stage(Stage::Vectorization),
                warns => "transform-warning",
            ]),
            self.is_on(Switch::CountAllocations) => self.julia(COUNT_ALLOCS),
            self.stage(Stage::IntrinsicLowering),
            self.stage(Stage::Cleanup),
            "AfterOptimization",
        ]
    }

    pub(crate) fn stage(&self, stage: Stage) -> String {
        type Body = fn(&Recipe<'_>) -> String;
        let modern = self.has(Behaviour::PIPELINE_FOLLOWS_LLVM);
        let family = |old: Body, new: Body| if modern { new(self) } else { old(self) };
        let (name, switch, body) = match stage {
            Stage::EarlySimplification => (
                "EarlySimplification",
                Switch::EarlySimplifications,
                family(classic::early_simplification, modern::early_simplification),
            ),
            Stage::EarlyOptimization => (
                "EarlyOptimization",
                Switch::EarlyOptimizations,
                family(classic::early_optimization, modern::early_optimization),
            ),
            Stage::LoopOptimization => {
                ("LoopOptimization", Switch::LoopOptimizations, family(classic::loops, modern::loops))
            }
            Stage::ScalarOptimization => {
                ("ScalarOptimization", Switch::ScalarOptimizations, family(classic::scalars, modern::scalars))
            }
            Stage::Vectorization => {
                ("Vectorization", Switch::VectorPipeline, family(classic::vectors, modern::vectors))
            }
            Stage::IntrinsicLowering => ("IntrinsicLowering", Switch::LowerIntrinsics, lowering::intrinsics(self)),
            Stage::Cleanup => ("Cleanup", Switch::Cleanup, lowering::cleanup(self)),
        };
        let on = self.is_on(switch);
        passes![
            format!("Before{name}"),
            stage == Stage::Vectorization => modern::before_vectors(self),
            on => body,
            !on && stage == Stage::IntrinsicLowering => lowering::without_intrinsics(self),
            format!("After{name}"),
        ]
    }

    fn has(&self, behaviour: Behaviour) -> bool {
        self.dialect.has(behaviour)
    }

    fn is_on(&self, switch: Switch) -> bool {
        self.pipeline.is_on(switch)
    }

    /// It comes once no `Array` holds a `Memory` needlessly, and before the vectoriser makes merges of pointers to elements.
    fn stack_buffers(&self) -> String {
        let tidy =
            passes![self.split_locals("sroa<modify-cfg>"), SIMPLIFY_CFG, "gvn", INSTCOMBINE, "jump-threading,dse"];
        nest("if-changed", passes![self.name(STACK_BUFFERS), tidy])
    }

    fn sees_across_calls(&self) -> bool {
        self.level >= 2 && self.is_tuned() && self.is_on(Switch::EarlyOptimizations)
    }

    fn is_tuned(&self) -> bool {
        self.is_on(Switch::Tuned)
    }

    /// One of Julia's passes that even `llvm_only` keeps.
    fn name(&self, JuliaPass(port, cpp): JuliaPass) -> &'static str {
        if self.names == Names::Cpp { cpp } else { port }
    }

    /// One of Julia's passes, unless `llvm_only` leaves it out.
    fn julia(&self, pass: JuliaPass) -> String {
        passes![!self.is_on(Switch::LlvmOnly) => self.name(pass)]
    }

    /// The same with each flag whose switch is on.
    fn julia_with(&self, pass: JuliaPass, flags: &[(&str, Switch)]) -> String {
        let name = self.julia(pass);
        let flags: Vec<_> = flags.iter().filter(|(_, switch)| self.is_on(*switch)).map(|(flag, _)| *flag).collect();
        if flags.is_empty() || name.is_empty() { name } else { format!("{name}<{}>", flags.join(";")) }
    }

    /// `sroa`, in one of its forms, made safe for references that are copied as bytes.
    fn split_locals(&self, sroa: &str) -> String {
        passes![self.julia(PROTECT_OBJECTS), sroa]
    }

    /// The removal of allocations, once the code is simple enough to tell where each escapes.
    fn remove_allocations(&self) -> String {
        self.julia(if self.is_tuned() { SINK_ALLOCS } else { ALLOC_OPT })
    }

    /// A manager of function passes. LLVM would keep the analyses of every function until the next module pass, and free
    /// them when they have left the cache. The tuned pipeline drops them at once.
    fn each_function(&self, passes: impl AsRef<str>) -> String {
        nest(if self.is_tuned() { "function<eager-inv>" } else { "function" }, passes)
    }

    /// `gvn`, before GC lowering.
    fn number_values(&self) -> String {
        passes![self.is_tuned() => "jl-hide-constants", "gvn", self.is_tuned() => "jl-reveal-constants"]
    }

    /// Passes that a function without loops can do without. The tuned pipeline skips them there.
    fn for_loops(&self, passes: impl Into<String>) -> String {
        if self.is_tuned() { nest("if-loops", passes.into()) } else { passes.into() }
    }

    /// The simplification of control flow that also merges the instructions of branches.
    fn merge_branches(&self) -> String {
        let more = if self.has(Behaviour::PIPELINE_FOLLOWS_LLVM) { ";no-keep-loops;sink-common-insts" } else { "" };
        format!("simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;hoist-common-insts{more}>")
    }

    /// How every pipeline starts. `promotion` moves locals to registers.
    fn tidy(&self, promotion: &str) -> String {
        passes![
            "forceattrs,annotation2metadata",
            self.has(Behaviour::PIPELINE_INFERS_ATTRIBUTES) => "inferattrs",
            "constmerge",
            self.each_function(passes![
                "lower-expect",
                self.level >= 2 => self.julia(PROPAGATE_ADDRSPACES),
                "dce",
                SIMPLIFY_CFG,
                self.level >= 1 => promotion,
            ]),
        ]
    }

    /// The first removal of allocations. The tuned pipeline runs it with the function passes that follow
    /// [`Recipe::specialise`], which spares it a walk over the module, and a call graph.
    fn first_removal(&self) -> String {
        let is_trimmed = self.has(Behaviour::PIPELINE_IS_TRIMMED);
        passes![self.julia(ALLOC_OPT), !is_trimmed => "float2int,lower-constant-intrinsics"]
    }

    /// The first removal of allocations, and then whatever depends on the CPU.
    fn specialise(&self) -> String {
        let (removal, prepares) = (function(self.first_removal()), self.level >= 2 && !self.is_tuned());
        passes![
            prepares => if self.has(Behaviour::PIPELINE_IS_TRIMMED) { removal } else { nest("cgscc", removal) },
            prepares && self.has(Behaviour::PIPELINE_ANALYSES_GLOBALS) => "require<globals-aa>",
            self.is_on(Switch::DumpNative) => passes![
                "strip-dead-prototypes",
                self.julia_with(MULTIVERSIONING, &[("external", Switch::ExternalUse)]),
            ],
            self.julia(CPU_FEATURES),
        ]
    }
}
