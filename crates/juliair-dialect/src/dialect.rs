//! A version together with its policies.

use crate::{Behaviour, FloatPolicy, GcBarrier, Version};

/// The IR that one Julia version emits, with the policies that the version leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    version: Version,
    is_custom: bool,
    fp16: FloatPolicy,
    bf16: FloatPolicy,
    gc_barrier: GcBarrier,
}

impl Dialect {
    /// The dialect of `version`, with the policies of a stock build.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            is_custom: false,
            fp16: FloatPolicy::Auto,
            bf16: FloatPolicy::Auto,
            gc_barrier: GcBarrier::Stock,
        }
    }

    /// The dialect of a custom runtime. No barrier may leave its store there: the test that guards it may be what keeps
    /// its parent from being null.
    pub(crate) fn custom() -> Self {
        Self { is_custom: true, gc_barrier: GcBarrier::SnapshotFieldPrecise, ..Self::new(Version::V1_15) }
    }

    /// The version; for a custom runtime, that whose names its intrinsics have. Passes ask [`Dialect::has`] instead, and
    /// use this only in messages.
    pub fn version(self) -> Version {
        self.version
    }

    /// Whether `behaviour` holds in this dialect.
    #[inline]
    pub fn has(self, behaviour: Behaviour) -> bool {
        behaviour.holds_in((!self.is_custom).then_some(self.version))
    }

    /// The policy for `half` arithmetic.
    pub fn fp16(self) -> FloatPolicy {
        self.fp16
    }

    /// The policy for `bfloat` arithmetic.
    pub fn bf16(self) -> FloatPolicy {
        self.bf16
    }

    /// The collector's barrier configuration.
    pub fn gc_barrier(self) -> GcBarrier {
        self.gc_barrier
    }

    /// Sets the policy for `half` arithmetic.
    #[must_use]
    pub fn with_fp16(self, fp16: FloatPolicy) -> Self {
        Self { fp16, ..self }
    }

    /// Sets the policy for `bfloat` arithmetic.
    #[must_use]
    pub fn with_bf16(self, bf16: FloatPolicy) -> Self {
        Self { bf16, ..self }
    }

    /// Sets the collector's barrier configuration.
    #[must_use]
    pub fn with_gc_barrier(self, gc_barrier: GcBarrier) -> Self {
        Self { gc_barrier, ..self }
    }
}
