//! What differs in the optimisation pipeline.

use super::Behaviour;
use crate::Version::*;

impl Behaviour {
    /// The pipeline's stages can be turned off one by one.
    pub const PIPELINE_HAS_STAGE_SWITCHES: Self = Self::since(V1_11);
}
