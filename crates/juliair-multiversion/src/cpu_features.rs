//! Folding the intrinsics that ask about the CPU.

use std::collections::HashMap;

use juliair_core::analysis::{Machine, enabled_features};
use juliair_core::dialect::{Behaviour, Fact, FactValue};
use juliair_core::inkwell::targets::TargetMachine;
use juliair_core::ir::{Call, Function, Kind, Module, Use};
use juliair_core::{Changed, Error, ErrorKind, ModulePass, OptionSpec, Options, Pass, PassContext, PassInfo};

use crate::architecture::{Architecture, added_features};

/// What the name of every query starts with.
pub(crate) const QUERY_PREFIX: &str = "julia.cpu.";
const HAVE_FMA: &str = "julia.cpu.have_fma.";
const SUPPORTS: &str = "julia.cpu.supports.";

/// Replaces `julia.cpu.have_fma.<type>` and, from Julia 1.14, `julia.cpu.supports.<features>` by
/// the answer for the calling function's target (`jl-cpu-features`).
///
/// A function's `target-cpu` and `target-features` attributes say what that target is. Where one
/// is missing, it comes from this pass's options, else from the run's target machine, else (up to
/// Julia 1.13) from the runtime's [`Fact::JitFeatures`], and else it is the generic CPU.
///
/// From Julia 1.14 the answers come from LLVM's tables, so the process must have initialised the
/// module's [`Target`](juliair_core::inkwell::targets::Target); if it has not, they are all false.
///
/// ```
/// # use juliair_core::{PassManager, Runtime, inkwell::context::Context, parse_module};
/// use juliair_multiversion::CpuFeatures;
///
/// let context = Context::create();
/// let module = parse_module(&context, r#"
///     target triple = "x86_64-linux-gnu"
///     declare i1 @julia.cpu.have_fma.f64()
///     define i1 @f() {
///       %answer = call i1 @julia.cpu.have_fma.f64()
///       ret i1 %answer
///     }"#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(CpuFeatures::default().with_features("+fma")).run(&module)?;
/// assert!(module.to_string().contains("ret i1 true"));
/// # Ok::<(), juliair_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct CpuFeatures {
    triple: Option<String>,
    cpu: Option<String>,
    features: Option<String>,
}

impl CpuFeatures {
    /// Answers for a target machine's CPU and features, and for its triple if the module has none.
    pub fn for_machine(machine: &TargetMachine) -> Self {
        Self {
            triple: Some(machine.get_triple().as_str().to_string_lossy().into_owned()),
            cpu: Some(machine.get_cpu().to_string_lossy().into_owned()),
            features: Some(machine.get_feature_string().to_string_lossy().into_owned()),
        }
    }

    /// Sets the CPU of functions without `target-cpu`. Up to Julia 1.13 no answer depends on it.
    #[must_use]
    pub fn with_cpu(self, cpu: impl Into<String>) -> Self {
        Self { cpu: Some(cpu.into()), ..self }
    }

    /// Sets the features, such as `+avx2,-fma`, of functions without `target-features`.
    #[must_use]
    pub fn with_features(self, features: impl Into<String>) -> Self {
        Self { features: Some(features.into()), ..self }
    }
}

impl Pass for CpuFeatures {
    const INFO: PassInfo = PassInfo::new("jl-cpu-features", "Fold queries of the CPU's features to constants")
        .with_alias("CPUFeatures")
        .with_class_name("CPUFeaturesPass")
        .with_options(&[
            OptionSpec::text("target-cpu", "The CPU of functions that name none").not_in_text(),
            OptionSpec::text("target-features", "The features of functions that list none").not_in_text(),
        ])
        .required();

    fn from_options(options: &Options) -> Result<Self, Error> {
        let text = |name| options.text(name).map(str::to_owned);
        Ok(Self { triple: None, cpu: text("target-cpu"), features: text("target-features") })
    }
}

impl ModulePass for CpuFeatures {
    fn run<'ir>(&self, module: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let mut oracle = None;
        let mut answers = Vec::new();
        for intrinsic in module.functions() {
            if !intrinsic.name_starts_with(QUERY_PREFIX) {
                continue;
            }
            let name = intrinsic.name();
            let Some(query) = Query::parse(&name, cx.has(Behaviour::CPU_QUERIES_USE_TABLES)) else { continue };
            for site in intrinsic.uses() {
                if let Some(call) = query_call(&name, site)? {
                    let oracle = oracle.get_or_insert_with(|| Oracle::new(self, cx));
                    if matches!(query, Query::Supports { .. }) {
                        oracle.require_tables().map_err(|error| error.at(call.value()))?;
                    }
                    answers.push((call, oracle.answer(query, call.function())));
                }
            }
        }
        for &(call, answer) in &answers {
            call.replace_uses_with(call.ty().constant(answer.into()));
            cx.erase(call.inst());
        }
        cx.count("queries folded", answers.len());
        Ok(Changed::instructions_if(!answers.is_empty()))
    }
}

/// The answer to `julia.cpu.have_fma.<type>`, given by its whole name, if every CPU of `triple`
/// gives the same one.
///
/// ```
/// use juliair_multiversion::always_have_fma;
///
/// assert_eq!(always_have_fma("julia.cpu.have_fma.f64", "aarch64-linux-gnu"), Some(true));
/// assert_eq!(always_have_fma("julia.cpu.have_fma.f64", "x86_64-linux-gnu"), None);
/// ```
pub fn always_have_fma(intrinsic: &str, triple: &str) -> Option<bool> {
    let ty = intrinsic.strip_prefix(HAVE_FMA)?;
    (Architecture::of(triple) == Architecture::AArch64).then(|| SINGLE_AND_DOUBLE.contains(&ty))
}

#[derive(Clone, Copy)]
enum Query<'a> {
    HaveFma { ty: &'a str },
    Supports { all_of: &'a str },
}

impl<'a> Query<'a> {
    fn parse(name: &'a str, has_supports: bool) -> Option<Self> {
        let supports = || name.strip_prefix(SUPPORTS).filter(|_| has_supports).map(|all_of| Self::Supports { all_of });
        name.strip_prefix(HAVE_FMA).map(|ty| Self::HaveFma { ty }).or_else(supports)
    }
}

/// The call that one use of a query is, or `None` for a constant that LLVM has yet to free.
fn query_call<'ir>(name: &str, site: Use<'ir>) -> Result<Option<Call<'ir>>, Error> {
    let user = site.user();
    let problem = match user.as_call() {
        None if !crate::constants::is_live(user) => return Ok(None),
        None => "is used without being called",
        Some(call) if site.index() + 1 != call.operand_count() => "is passed as an argument",
        Some(call) if call.kind() != Kind::Call => "is called by an instruction that ends its block",
        Some(call) if call.ty().int_width().is_none() => "must return an integer",
        Some(call) => return Ok(Some(call)),
    };
    Err(Error::new(ErrorKind::CpuFeatures, format!("`{name}` {problem}"))
        .at(user)
        .with_remedy(format!("use it only as `call i1 @{name}()`")))
}

const SINGLE: &[&str] = &["f32"];
const SINGLE_AND_DOUBLE: &[&str] = &["f32", "f64"];

/// The features that give an architecture fused multiply-add, each with the types that it covers.
fn fma_features(architecture: Architecture, by_tables: bool) -> &'static [(&'static str, &'static [&'static str])] {
    match architecture {
        Architecture::X86 | Architecture::X86_64 => &[("fma", SINGLE_AND_DOUBLE), ("fma4", SINGLE_AND_DOUBLE)],
        Architecture::Arm => &[("vfp4", SINGLE_AND_DOUBLE), ("vfp4sp", SINGLE)],
        Architecture::RiscV if by_tables => &[("d", SINGLE_AND_DOUBLE), ("f", SINGLE)],
        _ => &[],
    }
}

/// Answers queries for the functions of one module.
struct Oracle<'a> {
    architecture: Architecture,
    by_tables: bool,
    /// The triple whose tables apply; empty for this host's.
    triple: Option<&'a str>,
    default_cpu: &'a str,
    default_features: &'a str,
    enabled: HashMap<(&'a str, &'a str), Vec<String>>,
}

impl<'a> Oracle<'a> {
    fn new<'ir: 'a>(pass: &'a CpuFeatures, cx: &PassContext<'ir>) -> Self {
        let by_tables = cx.has(Behaviour::CPU_QUERIES_USE_TABLES);
        let has_options = pass.cpu.is_some() || pass.features.is_some();
        let machine = cx.machine();
        let jit = |fact| match cx.fact(fact) {
            Ok(FactValue::Text(text)) => Some(text.as_str()),
            _ => None,
        };
        let own_triple = cx.module().triple();
        let triple = Some(own_triple)
            .filter(|triple| !triple.is_empty())
            .or(pass.triple.as_deref())
            .or(machine.map(Machine::triple))
            .or_else(|| has_options.then(|| jit(Fact::JitTriple).unwrap_or_default()));
        // A machine for the generic CPU, as drivers make by default, says less than a probed JIT.
        let machine_features = machine.map(Machine::features).filter(|features| !features.is_empty());
        let features = pass.features.as_deref().or(machine_features);
        Self {
            architecture: Architecture::of(own_triple),
            by_tables,
            triple,
            default_cpu: pass.cpu.as_deref().or(machine.map(Machine::cpu)).unwrap_or_default(),
            default_features: features.or(jit(Fact::JitFeatures).filter(|_| !by_tables)).unwrap_or_default(),
            enabled: HashMap::new(),
        }
    }

    /// Without LLVM's tables, every feature would seem to be missing.
    fn require_tables(&mut self) -> Result<(), Error> {
        // Each architecture that is told apart has one of these.
        const COMMON_FEATURES: &str = "+sse,+neon,+m";
        let Some(triple) = self.triple.filter(|&triple| Architecture::of(triple) != Architecture::Other) else {
            return Ok(());
        };
        if ["sse", "neon", "m"].iter().any(|name| self.has("", COMMON_FEATURES, name)) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::CpuFeatures, format!("LLVM's tables of the features of `{triple}` are not loaded"))
            .with_remedy("call inkwell's `Target::initialize_all` first, with an LLVM that has this back end"))
    }

    fn answer<'ir: 'a>(&mut self, query: Query<'_>, caller: Function<'ir>) -> bool {
        let cpu = caller.string_attribute("target-cpu").unwrap_or(self.default_cpu);
        let features = caller.string_attribute("target-features").unwrap_or(self.default_features);
        let providers = fma_features(self.architecture, self.by_tables);
        match query {
            Query::Supports { all_of } => all_of.split(',').all(|name| self.has(cpu, features, name)),
            Query::HaveFma { ty } if self.architecture == Architecture::AArch64 => SINGLE_AND_DOUBLE.contains(&ty),
            Query::HaveFma { ty } if self.by_tables => {
                providers.iter().any(|(name, types)| types.contains(&ty) && self.has(cpu, features, name))
            }
            Query::HaveFma { ty } => added_features(features)
                .find_map(|added| providers.iter().find(|(name, _)| *name == added))
                .is_some_and(|(_, types)| types.contains(&ty)),
        }
    }

    fn has(&mut self, cpu: &'a str, features: &'a str, name: &str) -> bool {
        let Some(triple) = self.triple else { return false };
        let enabled = self.enabled.entry((cpu, features)).or_insert_with(|| enabled_features(triple, cpu, features));
        enabled.iter().any(|feature| feature == name)
    }
}

#[cfg(test)]
mod tests {
    use juliair_core::inkwell::context::Context;
    use juliair_core::inkwell::targets::{InitializationConfig, Target};
    use juliair_core::{PassManager, Runtime, parse_module};

    use super::*;

    /// The integration tests share a process whose targets are initialised.
    #[test]
    fn a_feature_is_not_called_missing_for_want_of_tables() {
        let source = r#"target triple = "x86_64-linux-gnu"
            declare i1 @julia.cpu.supports.avx2()
            define i1 @f() "target-cpu"="haswell" { %has = call i1 @julia.cpu.supports.avx2()  ret i1 %has }"#;
        let context = Context::create();
        let module = parse_module(&context, source, "test").unwrap();
        let manager = PassManager::new(&Runtime::julia("1.14").unwrap()).add(CpuFeatures::default());
        assert_eq!(manager.run(&module).unwrap_err().kind(), ErrorKind::CpuFeatures);
        Target::initialize_all(&InitializationConfig::default());
        manager.run(&module).unwrap();
        assert!(module.to_string().contains("ret i1 true"));
    }
}
