//! The JSON that `--report` writes.

use std::fs;

use juliair_core::{PassReport, RemarkReport, Report};
use serde_json::{Map, Value, json};

pub(crate) fn to_json(report: &Report) -> String {
    let passes: Vec<Value> = report.passes().iter().map(pass_to_json).collect();
    let remarks: Vec<Value> = report.kept_remarks().iter().map(remark_to_json).collect();
    let seconds = report.time().as_secs_f64();
    format!(
        "{:#}\n",
        json!({ "passes": passes, "remarks": remarks, "seconds": seconds, "peak_rss_bytes": peak_resident_bytes() })
    )
}

fn pass_to_json(pass: &PassReport) -> Value {
    let counters: Map<_, _> = pass.counters().map(|(what, total)| (what.to_owned(), total.into())).collect();
    json!({
        "name": pass.name(),
        "julia_name": pass.info().and_then(|info| info.alias()),
        "rust": pass.info().is_some(),
        "runs": pass.runs(),
        "changed": pass.changes(),
        "seconds": pass.time().as_secs_f64(),
        "counters": counters,
    })
}

fn remark_to_json(remark: &RemarkReport) -> Value {
    let fields = remark.fields().filter(|&(key, _)| key != "String");
    json!({
        "kind": format!("{:?}", remark.kind()).to_lowercase(),
        "topic": remark.topic(),
        "name": remark.name(),
        "function": remark.function(),
        "location": remark.location(),
        "message": remark.message(),
        "fields": fields.map(|(key, text)| (key.to_owned(), text.into())).collect::<Map<_, _>>(),
    })
}

/// Known on Linux only.
fn peak_resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"))?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
