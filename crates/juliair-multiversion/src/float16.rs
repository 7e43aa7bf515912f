//! Doing 16-bit floating-point arithmetic in `float`.

use juliair_core::dialect::{Behaviour, Fact, FactValue, FloatPolicy};
use juliair_core::ir::{Builder, FastMath, Function, Inst, Kind, Type, TypeKind};
use juliair_core::{Changed, Error, FunctionPass, OptionSpec, Options, Pass, PassContext, PassInfo};

use crate::architecture::{Architecture, added_features};

/// Computes `half` and `bfloat` operations in `float` and rounds every result, where the target
/// would otherwise keep the extra precision between operations (`jl-demote-float16`).
///
/// The dialect's `fp16` and `bf16` policies say which types are demoted. Operations with every
/// fast-math flag are left alone. Run it late: `instcombine` undoes it.
///
/// ```
/// # use juliair_core::{PassManager, Runtime, inkwell::context::Context, parse_module};
/// use juliair_multiversion::DemoteFloat16;
///
/// let context = Context::create();
/// let module = parse_module(&context, r#"
///     define half @square(half %x) "julia.hasfp16"="false" {
///       %y = fmul half %x, %x
///       ret half %y
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(DemoteFloat16::default()).run(&module)?;
/// assert!(module.to_string().contains("fmul float"));
/// # Ok::<(), juliair_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct DemoteFloat16 {
    jit_features: bool,
}

impl Default for DemoteFloat16 {
    fn default() -> Self {
        Self { jit_features: true }
    }
}

impl DemoteFloat16 {
    /// Sets whether, for Julia 1.10 and 1.11, a function without `target-features` has the
    /// runtime's [`Fact::JitFeatures`]. By default it has, if they are known.
    #[must_use]
    pub fn with_jit_features(self, jit_features: bool) -> Self {
        Self { jit_features }
    }

    fn has_native_half<'ir>(self, function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
        let attribute = function.string_attribute("julia.hasfp16");
        let triple = cx.module().triple();
        if cx.has(Behaviour::FLOAT16_BY_ATTRIBUTE) {
            return attribute.map_or_else(|| rounds_half(triple), |value| value == "true");
        }
        let providers: &[&str] = match Architecture::of(triple) {
            Architecture::AArch64 => &["fp16fml", "fullfp16"],
            Architecture::X86_64 => &["avx512fp16"],
            _ => &[],
        };
        let features = function.string_attribute("target-features").or_else(|| match cx.fact(Fact::JitFeatures) {
            Ok(FactValue::Text(features)) if self.jit_features => Some(features),
            _ => None,
        });
        attribute.is_some() || added_features(features.unwrap_or_default()).any(|name| providers.contains(&name))
    }
}

/// Whether the back-end rounds after each `half` operation on every LLVM from 18 on. Those for
/// 32-bit ARM, PowerPC, WebAssembly and others keep the precision of `float` on LLVM 18.
fn rounds_half(triple: &str) -> bool {
    // Parsing a triple would be most of the pass's time.
    const ARCHITECTURES: [&str; 12] =
        ["x86", "amd64", "i386", "i486", "i586", "i686", "aarch64", "arm64", "riscv", "nvptx", "amdgcn", "spir"];
    let triple = if triple.is_empty() { std::env::consts::ARCH } else { triple };
    ARCHITECTURES.iter().any(|name| triple.starts_with(name))
}

fn has_native_bfloat<'ir>(function: Function<'ir>, cx: &PassContext<'ir>) -> bool {
    let attribute = function.string_attribute("julia.hasbf16");
    if cx.has(Behaviour::FLOAT16_BY_ATTRIBUTE) {
        attribute.is_none_or(|value| value == "true")
    } else {
        attribute.is_some() || !cx.has(Behaviour::HAS_BFLOAT)
    }
}

fn demotes(policy: FloatPolicy, is_native: impl FnOnce() -> bool) -> bool {
    policy == FloatPolicy::Demote || (policy == FloatPolicy::Auto && !is_native())
}

impl Pass for DemoteFloat16 {
    const INFO: PassInfo = PassInfo::new("jl-demote-float16", "Compute half and bfloat operations in float")
        .with_alias("DemoteFloat16")
        .with_class_name("DemoteFloat16Pass")
        .with_options(&[OptionSpec::flag("jit-features", "Give functions without target-features those of the JIT")])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        Ok(Self { jit_features: options.flag("jit-features").unwrap_or(true) })
    }
}

impl FunctionPass for DemoteFloat16 {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let half = demotes(cx.dialect().fp16(), || self.has_native_half(function, cx));
        let bfloat = demotes(cx.dialect().bf16(), || has_native_bfloat(function, cx));
        if !half && !bfloat {
            return Ok(Changed::Nothing);
        }
        let mut demoted = 0;
        for inst in function.instructions() {
            use Kind::{FAdd, FCmp, FDiv, FMul, FNeg, FRem, FSub};
            if !matches!(inst.kind(), FNeg | FAdd | FSub | FMul | FDiv | FRem | FCmp) {
                continue;
            }
            let narrow = inst.operand(0).ty();
            let scalar = narrow.scalar().kind();
            let selected = (half && scalar == TypeKind::Half) || (bfloat && scalar == TypeKind::BFloat);
            if selected && !inst.fast_math().contains(FastMath::all()) {
                widen(inst, narrow.with_scalar(cx.module().float_type()), cx);
                demoted += 1;
            }
        }
        cx.count("operations demoted", demoted);
        Ok(Changed::instructions_if(demoted > 0))
    }
}

fn widen<'ir>(inst: Inst<'ir>, wide: Type<'ir>, cx: &PassContext<'ir>) {
    let builder = Builder::before(inst);
    let extend = |index| builder.cast(Kind::FpExt, inst.operand(index), wide);
    let result = match inst.kind() {
        Kind::FCmp => return (0..2).for_each(|index| inst.set_operand(index, extend(index))),
        Kind::FNeg => builder.fneg(extend(0)),
        kind => builder.binary(kind, extend(0), extend(1)),
    };
    // Constant operands fold.
    if let Some(operation) = result.as_inst() {
        operation.copy_metadata(inst);
        operation.add_fast_math(inst.fast_math());
    }
    inst.replace_uses_with(builder.cast(Kind::FpTrunc, result, inst.ty()));
    cx.erase(inst);
}
