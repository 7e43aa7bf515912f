//! Turning allocations, barriers, tags, polls and the thread's state into the code of one runtime.

pub(crate) mod custom;
pub(crate) mod julia;
