//! What differs in the optimisation pipeline.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// The pipeline's stages can be turned off one by one.
    pub const PIPELINE_HAS_STAGE_SWITCHES: Self = Self::since(V1_11).and_custom();
    /// The pipeline has options for the sanitizers.
    pub const PIPELINE_HAS_SANITIZER_OPTIONS: Self = Self::since(V1_14).and_custom();
    /// The pipeline infers the attributes of library functions.
    pub const PIPELINE_INFERS_ATTRIBUTES: Self = Self::between(V1_12, V1_13);
    /// The pipeline deletes unused globals.
    pub const PIPELINE_REMOVES_DEAD_GLOBALS: Self = Self::since(V1_11).and_custom();
    /// The pipeline computes the alias analysis of globals.
    pub const PIPELINE_ANALYSES_GLOBALS: Self = Self::between(V1_11, V1_13);
    /// Level 1 has scalar optimisations even before the stages were reorganised.
    pub const PIPELINE_HAS_EARLY_LEVEL_1_SCALARS: Self = Self::between(V1_11, V1_11);
    /// The optimising stages are organised like those of LLVM's own pipeline.
    pub const PIPELINE_FOLLOWS_LLVM: Self = Self::since(V1_13).and_custom();
    /// Those stages are trimmed for compile time: no walk of the call graph, and fewer GVNs.
    pub const PIPELINE_IS_TRIMMED: Self = Self::since(V1_14).and_custom();
    /// Stores are forwarded to hoisted loads before induction variables are simplified.
    pub const PIPELINE_FORWARDS_STORES: Self = Self::since(V1_15).and_custom();
    /// The pipeline deletes dead stores after GC lowering.
    pub const PIPELINE_REMOVES_LOWERED_STORES: Self = Self::since(V1_12).and_custom();
    /// The pipeline removes Julia's address spaces.
    pub const PIPELINE_REMOVES_ADDRESS_SPACES: Self = Self::since(V1_11).and_custom();
}
