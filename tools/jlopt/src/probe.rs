//! `--probe-julia`: asking an installed Julia for its runtime profile.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use juliair_core::Runtime;
use juliair_core::dialect::{Fact, PoolClass, Profile, Version};

use crate::output::{self, STANDARD_STREAM};
use crate::{Error, Streams};

const SCRIPT: &str = include_str!("probe.jl");

pub(crate) fn run(julia: &Path, output: Option<&Path>, streams: &mut Streams<'_>) -> Result<(), Error> {
    let program = if julia.is_dir() {
        julia.join("bin/julia").with_extension(env::consts::EXE_EXTENSION)
    } else {
        julia.to_owned()
    };
    let failed = |why: String| Error::Failed(format!("cannot probe {}: {why}", program.display()));
    let mut command = Command::new(&program);
    command.args(["--startup-file=no", "--color=no", "-O2", "-e", SCRIPT]).stdin(Stdio::null());
    let answer = command.output().map_err(|cause| failed(format!("{cause}; give the path of the julia executable")))?;
    let text = String::from_utf8_lossy(&answer.stdout);
    let version = text.lines().find_map(|line| line.strip_prefix("julia "));
    version.map(str::parse::<Version>).transpose().map_err(|cause| failed(cause.to_string()))?;
    let Some(version) = version.filter(|_| answer.status.success()) else {
        let said = String::from_utf8_lossy(&answer.stderr);
        return Err(failed(format!("it did not answer as Julia does ({})\n{said}", answer.status).trim_end().into()));
    };
    for warning in text.lines().filter_map(|line| line.strip_prefix("unknown ")) {
        streams.tell(format_args!("jlopt: warning: the profile lacks {warning}\n"));
    }
    let profile = profile(&text).map_err(failed)?;
    output::write(output.unwrap_or(STANDARD_STREAM.as_ref()), profile.to_json(version), streams)?;
    let built_in = Runtime::julia(version).map_err(|cause| failed(cause.to_string()))?.resolved("");
    match guessed(&profile, &built_in).join(", ").as_str() {
        "" => Ok(()),
        names => Err(Error::Failed(format!(
            "this Julia is laid out unlike the built-in profile, which would fill in {names}; add them to its profile"
        ))),
    }
}

/// What passes would take from the built-in profile, although that is of another build.
fn guessed(probed: &Profile, built_in: &Profile) -> Vec<&'static str> {
    let differs = |&fact: &Fact| probed.fact(fact).zip(built_in.fact(fact)).is_some_and(|(own, its)| own != its);
    if !Fact::ALL.iter().any(differs) {
        return Vec::new();
    }
    let is_filled_in = |&&fact: &&Fact| probed.fact(fact).is_none() && built_in.fact(fact).is_some();
    let mut names: Vec<_> = Fact::ALL.iter().filter(is_filled_in).map(|fact| fact.name()).collect();
    if probed.pools().is_empty() && !built_in.pools().is_empty() {
        names.push("pools");
    }
    names
}

fn profile(answer: &str) -> Result<Profile, String> {
    let (mut profile, mut pools) = (Profile::default(), Vec::new());
    for line in answer.lines() {
        let garbled = || format!("its answer has the line `{line}`");
        if let Some(rest) = line.strip_prefix("fact ") {
            let (name, value) = rest.split_once(' ').ok_or_else(garbled)?;
            let fact = *Fact::ALL.iter().find(|fact| fact.name() == name).ok_or_else(garbled)?;
            profile = fact
                .parse(value)
                .and_then(|value| profile.with_fact(fact, value))
                .map_err(|cause| cause.to_string())?;
        } else if let Some(rest) = line.strip_prefix("pool ") {
            let numbers: Vec<u32> = rest.split(' ').map(str::parse).collect::<Result<_, _>>().map_err(|_| garbled())?;
            let [largest_object, offset, cell_size] = numbers.try_into().map_err(|_| garbled())?;
            pools.push(PoolClass::new(largest_object, offset, cell_size));
        }
    }
    Ok(profile.with_pools(pools))
}
