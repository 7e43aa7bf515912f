//! The pass that places roots.

use juliair_core::dialect::Fact;
use juliair_core::ir::Function;
use juliair_core::{Changed, Error, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use super::analysis::RootPlan;
use super::analysis::scan::Scan;
use super::frames::gc_stack::{Chain, GcStack};
use super::frames::{Placement, check_function, check_no_round_trip, draw};
use super::policy::Policy;
use super::rewrite::Rewrites;
use crate::check::Source;
use crate::contract::calls::{has_no_collector, is_thunk};
use crate::contract::stages::Stage;
use crate::explain;

/// Keeps each object that is live at a safepoint in a GC frame, and lowers allocations, write
/// barriers, generic calls and the other intrinsics that speak of objects.
///
/// In pipeline text it is `jl-late-lower-gc-frame` or `LateLowerGCFrame`.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{LateLowerGcFrame, PassManager, Runtime};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"
///     declare ptr addrspace(10) @make()
///     define ptr addrspace(10) @first_of_two() {
///       %first = call ptr addrspace(10) @make()
///       %second = call ptr addrspace(10) @make()
///       ret ptr addrspace(10) %first
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(LateLowerGcFrame::default()).run(&module)?;
/// assert!(module.to_string().contains("store ptr addrspace(10) %first, ptr %gc_slot_addr_0"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LateLowerGcFrame {
    is_checked: bool,
    is_tuned: bool,
    drawn: Option<String>,
}

impl LateLowerGcFrame {
    /// Has the root checker prove each lowered function right, as the option `check` does; see
    /// [`check_roots`](crate::check_roots). A function that it rejects stays lowered.
    #[must_use]
    pub fn checked(self) -> Self {
        Self { is_checked: true, ..self }
    }

    /// Departs from the shape of Julia's output where that is cheaper, as the option `tuned` does:
    /// the frame is pushed only on the paths that need it, roots are stored before loops, slots are
    /// not cleared on the way to a throw, and new objects get no write barrier.
    /// [`FinalLowerGc`](crate::FinalLowerGc) must lower such a frame; Julia's own pass would not zero it.
    #[must_use]
    pub fn tuned(self) -> Self {
        Self { is_tuned: true, ..self }
    }

    /// Draws the safepoints, live objects and slots of the functions with this symbol or Julia name,
    /// as the option `draw` does. Each graph, in Graphviz's language, is a remark of `gc-roots`.
    #[must_use]
    pub fn drawing(self, function: impl Into<String>) -> Self {
        Self { drawn: Some(function.into()), ..self }
    }
}

impl Pass for LateLowerGcFrame {
    const INFO: PassInfo =
        PassInfo::new("jl-late-lower-gc-frame", "Root live objects in a GC frame, and lower GC intrinsics")
            .with_alias("LateLowerGCFrame")
            .with_class_name("LateLowerGCPass")
            .with_options(&[
                OptionSpec::flag("check", "prove with the root checker that no root or barrier is lost"),
                OptionSpec::flag("tuned", "push the frame only where it is needed, and store to it less"),
                OptionSpec::text("draw", "the function whose roots are drawn, in a remark of gc-roots"),
            ])
            .with_facts(&[Fact::TaskGcstack, Fact::TaskPtls, Fact::TlsSafepoint, Fact::TlsGcState])
            .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        let is_on = |name| options.flag(name).unwrap_or_default();
        Ok(Self {
            is_checked: is_on("check"),
            is_tuned: is_on("tuned"),
            drawn: options.text("draw").map(str::to_owned),
        })
    }
}

impl FunctionPass for LateLowerGcFrame {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if is_thunk(function) {
            return Ok(Changed::Nothing);
        }
        let policy = if self.is_tuned { Policy::TUNED } else { Policy::of_dialect(cx) };
        if let Some(wanted) = &self.drawn {
            draw(function, wanted, policy, cx)?;
        }
        // `jl-reload-roots` has then placed the roots and checked them, and only the intrinsics are left.
        let is_placed = cx.runtime().reloads_roots();
        let source = (self.is_checked && !is_placed).then(|| Source::read(function, cx)).transpose()?;
        let (mut plan, chain) = plan(function, policy, cx)?;
        let placement = Placement::new(&mut plan, chain, policy, cx)?;
        let rewrites = Rewrites::new(&plan.scan, policy, cx)?;
        explain::report(function, placement.frame_size(), cx);

        let mut replaced = Vec::new();
        let (rooted, gc_stack) = placement.apply(&mut plan, cx, &mut replaced);
        let changed = rooted.max(rewrites.apply(&plan.scan, cx, gc_stack, &mut replaced));
        let changed = changed.max(Changed::instructions_if(Stage::finish(function)));
        source.map_or(Ok(()), |source| source.check_in_place(function, replaced, cx))?;
        Ok(changed)
    }
}

fn plan<'ir>(function: Function<'ir>, policy: Policy, cx: &PassContext<'ir>) -> Result<(RootPlan<'ir>, Chain), Error> {
    let scan = Scan::new(function)?;
    check_function(&scan)?;
    if cx.runtime().reloads_roots() {
        scan.safepoints.first().map_or(Ok(()), |safepoint| Stage::Placed.require(safepoint.call))?;
        return Ok((RootPlan::without_collections(scan, cx), Chain::Unknown));
    }
    let chain = if GcStack::is_mentioned(&scan, cx) { Chain::Mentioned } else { Chain::Unknown };
    let never_collects = match scan.safepoints.is_empty() {
        true => policy.frame_needs_safepoint || chain == Chain::Unknown,
        false => chain == Chain::Unknown && has_no_collector(cx),
    };
    if never_collects {
        return Ok((RootPlan::without_collections(scan, cx), Chain::Unknown));
    }
    check_no_round_trip(&scan)?;
    Ok((RootPlan::new(scan, policy.preserved, cx)?, chain))
}
