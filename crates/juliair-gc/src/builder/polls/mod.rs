//! Polls that the front end leaves to [`LowerGc`](crate::LowerGc), so that no thread runs on for ever without one.
//!
//! `place` runs on the code as it was emitted, which alone shows where the front end counts on there being no
//! safepoint. It cannot yet know which allocations will stay, so `prune` takes back after the optimisers what they, or a
//! small constant number of turns (`counted`), make needless. `spread` has small loops poll less often.

mod counted;
mod cycles;
mod place;
mod prune;
mod spread;

use juliair_core::inkwell::attributes::AttributeLoc;
use juliair_core::inkwell::values::FunctionValue;

pub(super) use self::place::PlacePolls;
pub(super) use self::prune::PrunePolls;
pub(super) use self::spread::SpreadPolls;
use super::emit::GcBuilder;

/// The attribute of a function that gets no polls.
const NO_POLLS: &str = "gc-no-polls";
/// The attribute of a poll that the front end did not ask for, and that may go again.
const PLACED: &str = "gc-placed-poll";

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// Has [`LowerGc::with_polls`](crate::LowerGc::with_polls) put no poll in `function`. What it calls may get some.
    pub fn mark_no_polls(&self, function: FunctionValue<'ctx>) {
        self.require_context(function.get_type().get_context());
        function.add_attribute(AttributeLoc::Function, self.context.create_string_attribute(NO_POLLS, ""));
    }
}
