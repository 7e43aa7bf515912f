//! Turning allocations, barriers, tags, polls and the thread's state into the code of one runtime.

pub(crate) mod custom;
pub(crate) mod julia;

use juliair_core::Runtime;
use juliair_core::dialect::Collector;

/// What a runtime adds round root placement, as pipeline text.
///
/// The two differ in when they expand. Julia's passes do it in steps that its own tests can see, during and after root
/// placement. A collector's is done before, so that only slow paths are safepoints.
pub(crate) trait RuntimeLowering {
    /// The passes that give the code of allocations, barriers, tags and polls before roots are placed.
    fn before_roots(&self, is_checked: bool) -> &'static [&'static str];

    /// Those that give the code of what is left afterwards: frames, and the thread's state.
    fn after_roots(&self) -> &'static [&'static str];

    /// Whether a new object may be filled without barriers, as sinking does.
    fn allows_sinking(&self) -> bool;
}

pub(crate) fn lowering_of(runtime: &Runtime) -> &dyn RuntimeLowering {
    match runtime.collector() {
        Some(collector) => collector,
        None => &Julia,
    }
}

struct Julia;

impl RuntimeLowering for Julia {
    fn before_roots(&self, _: bool) -> &'static [&'static str] {
        &[]
    }

    fn after_roots(&self) -> &'static [&'static str] {
        &["jl-final-lower-gc", "jl-lower-ptls"]
    }

    fn allows_sinking(&self) -> bool {
        true
    }
}

impl RuntimeLowering for Collector {
    fn before_roots(&self, is_checked: bool) -> &'static [&'static str] {
        if is_checked { &["jl-expand-runtime<check>"] } else { &["jl-expand-runtime"] }
    }

    fn after_roots(&self) -> &'static [&'static str] {
        &["jl-final-lower-gc", "jl-lower-words", "jl-lower-thread-state"]
    }

    fn allows_sinking(&self) -> bool {
        !self.barrier().sees_every_store()
    }
}
