//! Late lowering: root placement, and the expansion of what it reads.
//!
//! `scan` walks the function once. From its notes, `holders` finds what keeps each object alive,
//! `demand` what each safepoint needs, and `slots` and `updates` where and when to store it. Only
//! then do `placement` and `rewrite` change the function, and they cannot fail.

mod addresses;
mod analyses;
mod anticipation;
mod demand;
mod device;
mod drawing;
mod extent;
mod frame;
mod gc_stack;
mod holders;
mod layout;
mod lifetimes;
mod lists;
mod liveness;
mod lowering;
mod objects;
mod origins;
mod paths;
mod placement;
mod preserve;
mod refusals;
mod rewrite;
mod scan;
mod sets;
mod shapes;
mod slots;
mod stack;
mod undefined;
mod updates;

pub(crate) mod exports {
    pub use super::analyses::{BasePointers, GcObject, Liveness};
    pub use super::device::{DropRuntime, LateGcCleanup};
    pub use super::lowering::LateLowerGcFrame;
}

pub(crate) fn register(registry: &mut juliair_core::Registry) {
    registry.register::<exports::LateLowerGcFrame, _>();
    registry.register::<exports::DropRuntime, _>().register::<exports::LateGcCleanup, _>();
}
