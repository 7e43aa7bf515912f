//! The mistakes of a front end that show within one function, and that would corrupt the heap without a word.
//!
//! These checks read the function as it was emitted, before any optimiser can hide a mistake or make one seem to be
//! there. Their searches share a budget that grows with the function, and report nothing once it is spent.

mod addresses;
mod arguments;
mod barriers;
mod fields;
mod flow;
mod quiet;
mod raw_lifetimes;
mod values;
mod variables;
mod written;

use juliair_core::ir::{Function, HandleSet};
use juliair_core::{Error, PassContext};

pub(super) use self::barriers::{NO_BARRIER, takes_anothers_object_for_young};
use self::flow::Flow;
pub(super) use self::quiet::Quiet;
use self::variables::Variables;

/// # Errors
/// The first mistake in `function`, which has a body. `leaves` have yet to be marked as such.
pub(super) fn check<'ir>(
    function: Function<'ir>,
    leaves: &HandleSet<Function<'ir>>,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    let flow = Flow::new(function, leaves, cx.module());
    let variables = Variables::new(&flow);
    fields::check_bounds(&flow, &variables)?;
    fields::check_immutable(&flow, &variables, cx)?;
    values::check(&flow, &variables, cx.runtime().reloads_roots())?;
    arguments::check(&flow, cx.runtime().reloads_roots())?;
    addresses::check(&flow, &variables, cx.runtime().moves_objects())?;
    barriers::check(&flow, &variables, cx)
}
