//! The families of architectures that the passes tell apart.

use juliair_core::analysis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Architecture {
    X86,
    X86_64,
    /// 32-bit ARM, but not Thumb.
    Arm,
    AArch64,
    RiscV,
    Other,
}

impl Architecture {
    pub(crate) fn of(triple: &str) -> Self {
        match analysis::architecture(triple) {
            "i386" => Self::X86,
            "x86_64" => Self::X86_64,
            "arm" | "armeb" => Self::Arm,
            name if name.starts_with("aarch64") => Self::AArch64,
            name if name.starts_with("riscv") => Self::RiscV,
            _ => Self::Other,
        }
    }
}

/// The names that a feature string such as `+avx2,-fma` turns on, even if it turns them off again.
pub(crate) fn added_features(features: &str) -> impl Iterator<Item = &str> {
    features.split(',').filter_map(|setting| setting.strip_prefix('+'))
}
