//! Inline barriers, placed polls, global roots and constant objects, run on a collector that trusts each of them.

mod front_end;
mod heap;
mod polls;
mod refusals;
mod statics;
mod stores;
