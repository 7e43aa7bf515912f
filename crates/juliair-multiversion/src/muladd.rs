//! Letting the back-end fuse a multiplication with the addition that it feeds.

use std::ffi::CStr;

use juliair_core::dialect::Behaviour;
use juliair_core::ir::{FastMath, Function, Inst, Kind};
use juliair_core::{Changed, Error, FunctionPass, Options, Pass, PassContext, PassInfo, RemarkKind};

/// Marks an `fmul` as `contract` when its only user is an `fadd` or `fsub` that is, so that the two
/// may become one fused operation (`jl-combine-muladd`). It does nothing from Julia 1.12 on.
///
/// ```
/// # use juliair_core::{PassManager, Runtime, inkwell::context::Context, parse_module};
/// use juliair_multiversion::CombineMulAdd;
///
/// let context = Context::create();
/// let module = parse_module(&context, "
///     define double @f(double %a, double %b, double %c) {
///       %product = fmul double %a, %b
///       %sum = fadd contract double %product, %c
///       ret double %sum
///     }", "example")?;
/// PassManager::new(&Runtime::julia("1.10")?).add(CombineMulAdd::default()).run(&module)?;
/// assert!(module.to_string().contains("fmul contract"));
/// # Ok::<(), juliair_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CombineMulAdd {}

impl Pass for CombineMulAdd {
    const INFO: PassInfo = PassInfo::new("jl-combine-muladd", "Let multiplications fuse with the additions they feed")
        .with_alias("CombineMulAdd")
        .with_class_name("CombineMulAddPass");

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl FunctionPass for CombineMulAdd {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        if !cx.has(Behaviour::COMBINES_MULADD) {
            return Ok(Changed::Nothing);
        }
        let marked = function
            .instructions()
            .filter(|inst| matches!(inst.kind(), Kind::FAdd | Kind::FSub))
            .filter(|sum| sum.fast_math().contains(FastMath::CONTRACT))
            // A fused operation holds one product.
            .filter(|&sum| products(sum).any(|product| allow_fusion(product, c"combine-muladd", cx)))
            .count();
        Ok(Changed::instructions_if(marked > 0))
    }
}

/// The operands of `sum` that are multiplications.
pub(crate) fn products(sum: Inst<'_>) -> impl Iterator<Item = Inst<'_>> {
    sum.operands().filter(|operand| operand.kind() == Kind::FMul).filter_map(|operand| operand.as_inst())
}

/// Marks a product as `contract`, unless another user needs it rounded. Says whether it changed.
pub(crate) fn allow_fusion<'ir>(product: Inst<'ir>, remarks: &'static CStr, cx: &PassContext<'ir>) -> bool {
    if !product.has_one_use() {
        cx.remark(RemarkKind::Missed, remarks, "Multiuse FMul", product, |remark| {
            remark.text("fmul had multiple uses ").value("fmul", product.value())
        });
        return false;
    }
    if product.fast_math().contains(FastMath::CONTRACT) {
        return false;
    }
    cx.remark(RemarkKind::Passed, remarks, "Marked for FMA", product, |remark| {
        remark.text("marked for fma ").value("fmul", product.value())
    });
    product.add_fast_math(FastMath::CONTRACT);
    cx.count("products marked for fusion", 1);
    true
}
