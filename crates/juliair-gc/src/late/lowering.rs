//! The pass that places roots.

use juliair_core::dialect::{Behaviour, Fact};
use juliair_core::ir::Function;
use juliair_core::{Changed, Error, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use super::frame::FramePlan;
use super::holders::refine;
use super::rewrite::Rewrites;
use super::scan::Scan;
use crate::check::Source;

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
/// let module = juliair_core::parse_module(&context, r#"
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
}

impl LateLowerGcFrame {
    /// Has the root checker prove each lowered function right, as the option `check` does; see
    /// [`check_roots`](crate::check_roots). A function that it rejects stays lowered.
    #[must_use]
    pub fn checked(self) -> Self {
        Self { is_checked: true }
    }
}

impl Pass for LateLowerGcFrame {
    const INFO: PassInfo =
        PassInfo::new("jl-late-lower-gc-frame", "Root live objects in a GC frame, and lower GC intrinsics")
            .with_alias("LateLowerGCFrame")
            .with_class_name("LateLowerGCPass")
            .with_options(&[OptionSpec::flag("check", "prove with the root checker that no root or barrier is lost")])
            .with_facts(&[Fact::TaskGcstack, Fact::TaskPtls, Fact::TlsSafepoint, Fact::TlsGcState])
            .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { is_checked: options.flag("check").unwrap_or_default() })
    }
}

impl FunctionPass for LateLowerGcFrame {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let source = self.is_checked.then(|| Source::read(function, cx)).transpose()?;
        let mut scan = Scan::new(function)?;
        refine(&mut scan, cx);
        let frame = FramePlan::new(&mut scan, cx)?;
        let rewrites = Rewrites::new(
            &scan,
            cx,
            cx.has(Behaviour::DROPS_FRESH_BARRIERS) || !cx.has(Behaviour::VOLATILE_TAG_LOADS),
        )?;

        let mut replaced = Vec::new();
        let gc_stack = frame.map(|frame| frame.apply(&mut scan, cx, &mut replaced));
        let framed = if gc_stack.is_some() { Changed::Instructions } else { Changed::Nothing };
        let changed = framed.max(rewrites.apply(&scan, cx, gc_stack, &mut replaced));
        source.map_or(Ok(()), |source| source.check_in_place(function, replaced, cx))?;
        Ok(changed)
    }
}
