//! The runtime, target and registry that the flags describe.

use std::fs;
use std::path::Path;

use juliair_core::dialect::{Collector, Fact, Version};
use juliair_core::{Registry, Runtime, TargetChoice};
use juliair_gc::SavedSummaries;

use crate::Error;
use crate::arguments::Arguments;

pub(crate) fn runtime(arguments: &Arguments) -> Result<Runtime, Error> {
    let version = arguments.julia.as_deref().filter(|version| !version.is_empty());
    let runtime = match &arguments.collector {
        Some(_) if version.is_some() || arguments.runtime.is_some() => {
            return Err(Error::usage(
                "--collector is for a runtime that is not Julia's; leave out --julia and --runtime, and unset JLOPT_JULIA",
            ));
        }
        Some(path) => load_collector(path)?,
        None => julia_runtime(arguments, version)?,
    };
    let dialect = runtime.dialect().with_fp16(arguments.fp16).with_bf16(arguments.bf16);
    Ok(runtime.with_dialect(dialect))
}

fn julia_runtime(arguments: &Arguments, version: Option<&str>) -> Result<Runtime, Error> {
    let named = version.map(Runtime::julia).transpose().map_err(Error::usage)?;
    let runtime = match (&arguments.runtime, named) {
        (Some(path), named) => load_profile(path, named.map(|named| named.dialect().version()))?,
        (None, Some(named)) => named,
        (None, None) => {
            return Err(Error::usage(
                "say which Julia emitted the IR, with --julia=1.12 or JLOPT_JULIA=1.12; it is never guessed. \
                 For another language, give --collector=FILE",
            ));
        }
    };
    let dialect = runtime.dialect().with_gc_barrier(arguments.gc_barrier);
    arguments.fact.iter().try_fold(runtime.with_dialect(dialect), |runtime, given| with_fact(runtime, given))
}

fn load_collector(path: &Path) -> Result<Runtime, Error> {
    let json = fs::read_to_string(path).map_err(|cause| Error::file("read the collector", path, &cause))?;
    let runtime = Collector::from_json(&json).and_then(Runtime::custom);
    runtime.map_err(|cause| Error::Failed(format!("{}: {cause}", path.display())))
}

fn load_profile(path: &Path, named: Option<Version>) -> Result<Runtime, Error> {
    let json = fs::read_to_string(path).map_err(|cause| Error::file("read the profile", path, &cause))?;
    let runtime = Runtime::from_json(&json).map_err(|cause| Error::Failed(format!("{}: {cause}", path.display())))?;
    let saved = runtime.dialect().version();
    match named.filter(|&named| named != saved) {
        Some(named) => Err(Error::Usage(format!(
            "{} is a profile of Julia {saved}, but --julia or JLOPT_JULIA says {named}",
            path.display()
        ))),
        None => Ok(runtime),
    }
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

/// Those of all the files that `--summaries` names, if it names any.
pub(crate) fn summaries(arguments: &Arguments) -> Result<Option<SavedSummaries>, Error> {
    let mut all = SavedSummaries::default();
    for path in &arguments.summaries {
        let json = fs::read_to_string(path).map_err(|cause| Error::file("read the summaries", path, &cause))?;
        let merged = SavedSummaries::from_json(&json).and_then(|more| all.merge(more));
        merged.map_err(|cause| Error::Failed(format!("{}: {cause}", path.display())))?;
    }
    Ok((!arguments.summaries.is_empty()).then_some(all))
}
