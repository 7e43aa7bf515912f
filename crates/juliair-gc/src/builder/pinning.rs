//! Refusing the preserve regions that a collector which moves every object cannot honour.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Function, HandleSet};
use juliair_core::{Error, ErrorKind, PassContext};

use crate::roots::analysis::preserve::regions_with_safepoints;
use crate::roots::analysis::scan::Scan;

/// # Errors
/// If a preserve region of `function` has a safepoint in it, and the collector cannot pin. `leaves` have yet to be marked.
pub(super) fn check_regions<'ir>(
    function: Function<'ir>,
    leaves: &HandleSet<Function<'ir>>,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    let begin: Vec<_> = cx.module().intrinsic(Intrinsic::GcPreserveBegin).into_iter().collect();
    if cx.runtime().can_pin() || leaves.contains(&function) || function.calls_to(&begin).is_empty() {
        return Ok(());
    }
    let scan = Scan::with_arguments(function)?;
    let collects = |index: usize| scan.safepoints[index].call.callee().is_none_or(|callee| !leaves.contains(&callee));
    let Some(&(begin, safepoint)) = regions_with_safepoints(&scan, collects, cx).first() else { return Ok(()) };
    let findings = [(begin.value(), "the region starts at".to_owned()), (safepoint.value(), "and has".to_owned())];
    Err(Error::new(
        ErrorKind::UnsupportedInput,
        "a preserve region has a safepoint in it, and the collector moves objects and cannot pin",
    )
    .with_findings(findings)
    .with_remedy(
        "take the address again after the safepoint, or describe a collector `with_pinning`; \
             to keep an object alive and no more, put an empty region after the safepoint",
    ))
}
