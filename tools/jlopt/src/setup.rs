//! The runtime, target and registry that the flags describe.

use juliair_core::dialect::{Dialect, Fact};
use juliair_core::{Registry, Runtime, TargetChoice};

use crate::Error;
use crate::arguments::Arguments;

pub(crate) fn runtime(arguments: &Arguments) -> Result<Runtime, Error> {
    let version = arguments.julia.as_deref().filter(|version| !version.is_empty()).ok_or_else(|| {
        Error::usage("say which Julia emitted the IR, with --julia=1.12 or JLOPT_JULIA=1.12; it is never guessed")
    })?;
    let dialect = Dialect::new(version.parse().map_err(Error::usage)?);
    let dialect = dialect.with_fp16(arguments.fp16).with_bf16(arguments.bf16).with_gc_barrier(arguments.gc_barrier);
    arguments.fact.iter().try_fold(Runtime::new(dialect), |runtime, given| with_fact(runtime, given))
}

fn with_fact(runtime: Runtime, given: &str) -> Result<Runtime, Error> {
    let known = given.split_once('=').and_then(|(name, value)| {
        Some((*Fact::ALL.iter().find(|fact| fact.option() == name || fact.name() == name)?, value))
    });
    let (fact, value) = known.ok_or_else(|| {
        let names: Vec<_> = Fact::ALL.iter().map(|fact| fact.option()).collect();
        Error::Usage(format!("--fact={given} is not FACT=VALUE with one of the facts {}", names.join(", ")))
    })?;
    fact.parse(value).and_then(|value| runtime.with_fact(fact, value)).map_err(Error::usage)
}

pub(crate) fn target(arguments: &Arguments) -> Result<TargetChoice, Error> {
    let [triple, cpu] = [&arguments.mtriple, &arguments.mcpu].map(|flag| flag.as_deref().unwrap_or_default());
    TargetChoice::new(triple, cpu, &arguments.mattr.join(",")).map_err(Error::usage)
}

pub(crate) fn registry(arguments: &Arguments, target: &TargetChoice) -> Result<Registry, Error> {
    let mut registry = juliair_pipeline::registry();
    for (option, value) in [("target-cpu", target.cpu()), ("target-features", target.features())] {
        if !value.is_empty() {
            registry.set_default("jl-cpu-features", option, value).map_err(Error::usage)?;
        }
    }
    for given in &arguments.set {
        let parts = given.split_once('=').and_then(|(key, value)| Some((key.split_once('.')?, value)));
        let ((pass, option), value) = parts.ok_or_else(|| {
            Error::Usage(format!("--set={given} is not PASS.OPTION=VALUE, such as jl-lower-ptls.tls-getters=yes"))
        })?;
        registry.set_default(pass, option, value).map_err(Error::usage)?;
    }
    Ok(registry)
}
