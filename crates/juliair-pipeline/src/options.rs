//! The pipeline's yes-or-no options, and the dialects that have each.

use juliair_core::dialect::{Behaviour, Dialect};

macro_rules! switches {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal, $default:literal, $needs:expr;)+) => {
        /// A yes-or-no option of [`JuliaPipeline`](crate::JuliaPipeline).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Switch {
            $($(#[$doc])+ $variant,)+
        }

        impl Switch {
            /// Every switch.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in `julia<…>`, where `no_` before it turns it off.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// Whether it is on unless it is turned off.
            pub const fn is_on_by_default(self) -> bool {
                match self { $(Self::$variant => $default,)+ }
            }

            /// Whether the pipeline of `dialect` has it.
            pub fn exists_in(self, dialect: Dialect) -> bool {
                match self { $(Self::$variant => $needs,)+ }.is_none_or(|behaviour| dialect.has(behaviour))
            }
        }
    };
}

const ALWAYS: Option<Behaviour> = None;
const STAGES: Option<Behaviour> = Some(Behaviour::PIPELINE_HAS_STAGE_SWITCHES);
const SANITIZERS: Option<Behaviour> = Some(Behaviour::PIPELINE_HAS_SANITIZER_OPTIONS);

switches! {
    /// Lower Julia's intrinsics to code for its runtime.
    LowerIntrinsics = "lower_intrinsics", true, ALWAYS;
    /// Compile for an image: clone functions for its CPUs, and find the task through its variables.
    DumpNative = "dump_native", false, ALWAYS;
    /// Let multiversioning accept an image without a table of functions.
    ExternalUse = "external_use", false, ALWAYS;
    /// Leave out Julia's passes, but for its loop passes and the removal of address spaces.
    LlvmOnly = "llvm_only", false, ALWAYS;
    /// Inline the functions that are marked `alwaysinline`.
    AlwaysInline = "always_inline", true, STAGES;
    /// Run [`Stage::EarlySimplification`](crate::Stage::EarlySimplification).
    EarlySimplifications = "enable_early_simplifications", true, STAGES;
    /// Run [`Stage::EarlyOptimization`](crate::Stage::EarlyOptimization).
    EarlyOptimizations = "enable_early_optimizations", true, STAGES;
    /// Run [`Stage::ScalarOptimization`](crate::Stage::ScalarOptimization).
    ScalarOptimizations = "enable_scalar_optimizations", true, STAGES;
    /// Run [`Stage::LoopOptimization`](crate::Stage::LoopOptimization).
    LoopOptimizations = "enable_loop_optimizations", true, STAGES;
    /// Run [`Stage::Vectorization`](crate::Stage::Vectorization).
    VectorPipeline = "enable_vector_pipeline", true, STAGES;
    /// Must be on while intrinsics are lowered. Otherwise, as in Julia, it is turning this *off*
    /// that removes the non-integral address spaces from the data layout.
    RemoveNi = "remove_ni", true, STAGES;
    /// Run [`Stage::Cleanup`](crate::Stage::Cleanup).
    Cleanup = "cleanup", true, STAGES;
    /// Warn of loop transformations that metadata asks for and that were not done.
    WarnMissedTransformations = "warn_missed_transformations", false, STAGES;
    /// Must be off: only stock builds of Julia are supported.
    SanitizeMemory = "sanitize_memory", false, SANITIZERS;
    /// Must be off: only stock builds of Julia are supported.
    SanitizeThread = "sanitize_thread", false, SANITIZERS;
    /// Must be off: only stock builds of Julia are supported.
    SanitizeAddress = "sanitize_address", false, SANITIZERS;
    /// Prove each function's rooting correct as it is lowered. Julia has no such option.
    CheckRoots = "check_roots", false, ALWAYS;
    /// Have the code count how often each allocation runs, and print that at exit. Julia has no such option.
    CountAllocations = "count_allocations", false, ALWAYS;
    /// Depart from Julia's output for fewer allocations, cheaper frames and a shorter compilation.
    /// Julia has no such option.
    Tuned = "tuned", false, ALWAYS;
}
