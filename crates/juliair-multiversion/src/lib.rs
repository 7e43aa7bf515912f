//! Julia's LLVM passes that depend on the CPU: multiversioning, CPU features, Float16 and SIMD loops.
#![forbid(unsafe_code)]

mod architecture;
mod constants;
mod cpu_features;
mod float16;
mod muladd;
mod multiversioning;
mod simd_loop;

pub use cpu_features::{CpuFeatures, always_have_fma};
pub use float16::DemoteFloat16;
use juliair_core::Registry;
pub use muladd::CombineMulAdd;
pub use multiversioning::{CloneReasons, CloneTarget, MultiVersioning, target_specs};
pub use simd_loop::LowerSimdLoop;

/// Makes this crate's passes available in pipeline text.
pub fn register(registry: &mut Registry) {
    registry
        .register::<MultiVersioning, _>()
        .register::<CpuFeatures, _>()
        .register::<DemoteFloat16, _>()
        .register::<LowerSimdLoop, _>()
        .register::<CombineMulAdd, _>();
}
