//! Carrying out a root plan with linked frames.
//!
//! `slots` gives each demanded object a slot, `layout` places those beside the stack memory, `extent` says where the
//! frame is linked, and `updates` where each slot is written. `residents` keeps that linear. `placement` joins these,
//! and then emits them.

mod addresses;
mod anticipation;
mod drawing;
mod extent;
mod frame;
pub(super) mod gc_stack;
mod layout;
mod mirrors;
mod placement;
mod refusals;
mod residents;
mod root_arrays;
mod slots;
mod updates;

pub(super) use self::drawing::draw;
pub(super) use self::placement::Placement;
pub(super) use self::refusals::check_function;
