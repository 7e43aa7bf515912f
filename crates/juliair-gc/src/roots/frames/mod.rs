//! Carrying out a root plan with linked frames.
//!
//! `slots` gives each demanded object a slot, `layout` places those beside the stack memory, `extent` says where the
//! frame is linked, and `updates` where each slot is written. `residents` keeps that linear. `placement` joins these,
//! and then emits them.
//!
//! `relocation` does the same for a collector that updates its roots. It adds `reloads`, a `prefix` for pins and exposed
//! memory, and clears of all `leftovers`.

pub(super) mod addresses;
mod anticipation;
mod drawing;
mod extent;
mod frame;
pub(super) mod gc_stack;
mod layout;
mod leftovers;
mod mirrors;
mod placement;
mod prefix;
mod refusals;
mod reloads;
mod relocation;
mod residents;
mod root_arrays;
mod slots;
mod updates;

pub(super) use self::drawing::draw;
pub(super) use self::placement::{Placement, after_definition};
pub(super) use self::refusals::{check_function, check_no_round_trip, unknown_object};
pub(super) use self::relocation::Relocation;
