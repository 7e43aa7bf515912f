//! Runtime profiles as JSON files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{DialectError, Fact, FactValue, PoolClass, Profile, Runtime};

/// The version of the file's layout.
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u64,
    julia: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(default)]
    facts: BTreeMap<String, Value>,
    #[serde(default)]
    pools: Vec<Pool>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pool {
    largest_object: u32,
    offset: u32,
    cell_size: u32,
}

impl Profile {
    /// The profile as JSON, for the Julia of version `julia`. It leaves out the facts that hold
    /// for one process only.
    pub fn to_json(&self, julia: &str) -> String {
        let facts = Fact::ALL.iter().filter(|fact| !fact.is_per_process()).filter_map(|&fact| {
            let value = match self.fact(fact)? {
                FactValue::Integer(number) => Value::from(*number),
                FactValue::Flag(flag) => Value::from(*flag),
                FactValue::Text(text) => Value::from(text.as_str()),
            };
            Some((fact.name().to_owned(), value))
        });
        let pools = self.pools().iter().map(|pool| Pool {
            largest_object: pool.largest_object(),
            offset: pool.offset(),
            cell_size: pool.cell_size(),
        });
        let (julia, target) = (julia.to_owned(), self.target().map(str::to_owned));
        let file = File { format: FORMAT, julia, target, facts: facts.collect(), pools: pools.collect() };
        serde_json::to_string_pretty(&file).expect("numbers and strings always serialise") + "\n"
    }
}

impl Runtime {
    /// The runtime that a saved profile describes; `jlopt --probe-julia` writes one.
    ///
    /// ```
    /// use juliair_dialect::{Fact, Runtime};
    ///
    /// let runtime = Runtime::from_json(r#"{"format": 1, "julia": "1.14.0", "facts": {"task_ptls": 208}}"#)?;
    /// assert_eq!(runtime.integer(Fact::TaskPtls, "")?, 208);
    /// # Ok::<(), juliair_dialect::DialectError>(())
    /// ```
    ///
    /// # Errors
    /// If the text is not a profile of this format, or has a version, fact or pool that is not valid.
    pub fn from_json(json: &str) -> Result<Self, DialectError> {
        let json = json.trim_start_matches('\u{feff}');
        // Another format may have other fields, so its number is the better complaint.
        let fields: Value = serde_json::from_str(json).map_err(malformed)?;
        if fields.get("allocator").is_some() {
            return Err(malformed("this file describes a collector, not a Julia"));
        }
        if let Some(other) = fields["format"].as_u64().filter(|&format| format != FORMAT) {
            return Err(malformed(format!("its format is {other}, and this release reads {FORMAT}; probe again")));
        }
        let file: File = serde_json::from_str(json).map_err(malformed)?;
        let empty = Profile::from_parts(BTreeMap::new(), Vec::new(), file.target.as_deref());
        let profile = file.facts.iter().try_fold(empty, |profile, (name, value)| {
            let (fact, value) = read_fact(name, value)?;
            profile.with_fact(fact, value)
        })?;
        let pools = file.pools.iter().map(read_pool).collect::<Result<Vec<_>, _>>()?;
        Ok(Self::julia(&file.julia)?.with_profile(profile.with_pools(pools)))
    }
}

fn read_fact(name: &str, value: &Value) -> Result<(Fact, FactValue), DialectError> {
    let known = Fact::ALL.iter().find(|fact| fact.name() == name);
    let fact = *known.ok_or_else(|| malformed(format!("there is no fact `{name}`")))?;
    if fact.is_per_process() {
        return Err(malformed(format!("`{name}` holds for one process only, so a file cannot give it")));
    }
    let read = value.as_i64().map(Into::into).or(value.as_bool().map(Into::into)).or(value.as_str().map(Into::into));
    Ok((fact, read.ok_or_else(|| fact.invalid(&value.to_string()))?))
}

fn read_pool(&Pool { largest_object, offset, cell_size }: &Pool) -> Result<PoolClass, DialectError> {
    // A tag has at least four bytes.
    if u64::from(largest_object) + 4 > u64::from(cell_size) {
        return Err(malformed(format!(
            "an object of {largest_object} bytes does not fit a cell of {cell_size} with its tag"
        )));
    }
    // Generated code passes both as signed 32-bit integers.
    if i32::try_from(offset.max(cell_size)).is_err() {
        return Err(malformed(format!(
            "the pool at offset {offset}, with cells of {cell_size} bytes, is out of range"
        )));
    }
    Ok(PoolClass::new(largest_object, offset, cell_size))
}

fn malformed(problem: impl ToString) -> DialectError {
    DialectError::MalformedProfile { problem: problem.to_string() }
}
