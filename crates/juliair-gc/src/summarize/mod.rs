//! Putting summaries in the IR, where root placement and other modules find them.

mod saved;

use juliair_core::ir::{Function, Module, Place};
use juliair_core::{Changed, Error, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo};

pub use self::saved::SavedSummaries;
use crate::check::check_summary;
use crate::contract::calls::{LEAF, may_collect_when_called};
use crate::contract::summaries::{Claim, EXPORTED, FunctionSummary};
use crate::escape::Summaries;

/// Infers [`Summaries`], marks the functions that never collect as leaves, and gives each function that other modules can
/// call its summary as an attribute, for [`SavedSummaries`] (`jl-summarize`). Julia has no such pass.
///
/// A summary that a definition already has, because it was imported, is proved from the body first. No later pass may add a
/// poll or an allocation to a function that had none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summarize {
    is_checked: bool,
}

impl Summarize {
    /// Has the checker prove each inferred summary too.
    #[must_use]
    pub fn checked(self) -> Self {
        Self { is_checked: true }
    }
}

impl Pass for Summarize {
    const INFO: PassInfo =
        PassInfo::new("jl-summarize", "Infer what each function may do, and mark those that never collect")
            .with_options(&[OptionSpec::flag("check", "prove each summary with the checker")]);

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { is_checked: options.flag("check").unwrap_or_default() })
    }
}

impl ModulePass for Summarize {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let (summaries, functions) = (Summaries::infer(cx)?, module.functions());
        let of_callee = |call| summaries.of_call(call);
        for &function in functions.iter().filter(|function| !function.is_declaration()) {
            if let Some(claim) = Claim::of(function)? {
                check_summary(function, &claim, &of_callee, cx)?;
            }
            if let Some(summary) = summaries.of(function).filter(|_| self.is_checked) {
                check_summary(function, summary, &of_callee, cx)?;
                cx.count("summaries checked", 1);
            }
        }
        for function in functions {
            Claim::remove(function);
            summaries.of(function).inspect(|summary| record(function, summary, cx));
        }
        Ok(Changed::Instructions)
    }
}

fn record<'ir>(function: Function<'ir>, summary: &FunctionSummary, cx: &PassContext<'ir>) {
    if !summary.may_collect && may_collect_when_called(function) {
        function.add_attributes(Place::Function, &[cx.module().string_attribute(LEAF, "")]);
        cx.count("leaves", 1);
    }
    if !function.is_declaration() && !function.has_local_linkage() {
        Claim::new(function, summary.clone()).write(function, EXPORTED);
    }
}
