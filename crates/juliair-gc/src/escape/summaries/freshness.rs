//! Whether what a function returns is a new object that nothing else refers to.

use juliair_core::dialect::Intrinsic;
use juliair_core::ir::Function;

use super::flows::Flows;
use crate::contract::flows::{Results, is_no_object};
use crate::contract::summaries::ResultOrigin;

/// Each source costs a walk.
const MOST_SOURCES: usize = 32;

impl<'ir> Flows<'_, 'ir> {
    pub(super) fn origin(&self, function: Function<'ir>) -> ResultOrigin {
        let Some(results) = Results::of(function).filter(|results| results.sources.len() <= MOST_SOURCES) else {
            return ResultOrigin::Unknown;
        };
        let (mut all_are_fresh, mut some_are_fresh) = (true, false);
        for source in results.sources.into_iter().filter(|&source| !is_no_object(source)) {
            let origin = match source.as_call() {
                Some(call) if matches!(call.intrinsic(), Some(Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory)) => {
                    ResultOrigin::Fresh
                }
                Some(call) => self.summaries.of_call(call).map_or(ResultOrigin::Unknown, |summary| summary.result),
                None => ResultOrigin::Unknown,
            };
            let is_private = origin != ResultOrigin::Unknown && self.from(source).to_heap != Some(0);
            all_are_fresh &= is_private && origin == ResultOrigin::Fresh;
            some_are_fresh |= is_private;
        }
        match (all_are_fresh, some_are_fresh) {
            (true, _) => ResultOrigin::Fresh,
            (_, true) => ResultOrigin::SometimesFresh,
            _ => ResultOrigin::Unknown,
        }
    }
}
