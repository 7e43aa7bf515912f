//! Runs jlopt on each `.ll` file here, as the comments at its top say.
//!
//! | Line | Means |
//! | --- | --- |
//! | `; RUN: FLAGS` | Runs `jlopt -S FLAGS FILE`; `%s` is the file too. The lines that follow are about this run |
//! | `; NEXT: TEXT` | The output has this text, after that of the last such line |
//! | `; NONE: TEXT` | The output lacks it |
//! | `; ERROR: TEXT` | The run fails, with this in its message. Without such a line it must succeed |

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn files(folder: &str, suffix: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    let mut files: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.to_str().unwrap().ends_with(suffix));
    files.sort();
    assert!(!files.is_empty());
    files
}

fn jlopt(flags: &str, file: &Path, other: &Path) -> Output {
    let flags = flags.split(' ').map(|flag| flag.replace("%s", other.to_str().unwrap()));
    Command::new(env!("CARGO_BIN_EXE_jlopt")).args(flags).arg(file).output().unwrap()
}

fn check_run(file: &Path, flags: &str, expectations: &[(&str, &str)]) -> Result<(), String> {
    assert!(!expectations.is_empty(), "{} expects nothing of `{flags}`", file.display());
    let flags = if flags.contains("--check-roots") { flags.to_owned() } else { format!("-S {flags}") };
    let output = jlopt(&flags, file, file);
    let (ir, message) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let fail = |problem: String| Err(format!("{}, with `{flags}`: {problem}\n{ir}{message}", file.display()));
    let expected_status = i32::from(expectations.iter().any(|&(key, _)| key == "ERROR"));
    if output.status.code() != Some(expected_status) {
        return fail(output.status.to_string());
    }
    let mut rest = &ir[..];
    for &(key, text) in expectations {
        let holds = match key {
            "NEXT" => rest.split_once(text).map(|(_, after)| rest = after).is_some(),
            "NONE" => !ir.contains(text),
            _ => message.contains(text),
        };
        if !holds {
            return fail(format!("`{key}: {text}` does not hold"));
        }
    }
    Ok(())
}

#[test]
fn every_case_gives_what_it_says() {
    let mut faults = Vec::new();
    for file in files("", ".ll") {
        let text = fs::read_to_string(&file).unwrap();
        let mut lines: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(": ")).collect();
        lines.retain(|(key, _)| ["RUN", "NEXT", "NONE", "ERROR"].contains(key));
        assert!(matches!(lines[..], [("RUN", _), ..]), "{} does not say how to run it", file.display());
        for run in lines.chunk_by(|_, next| next.0 != "RUN") {
            faults.extend(check_run(&file, run[0].1, &run[1..]).err());
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

/// Each pair is a function and a lowering of it that corrupts the heap.
#[test]
fn the_checker_rejects_each_wrong_lowering_and_accepts_ours() {
    for before in files("wrong-lowerings", ".before.ll") {
        let after = PathBuf::from(before.to_str().unwrap().replace(".before.ll", ".after.ll"));
        let wrong = jlopt("--julia=1.12 --check-roots=%s", &after, &before);
        let message = String::from_utf8_lossy(&wrong.stderr);
        assert!(
            message.contains("the root checker rejects") && !message.contains("not a lowering"),
            "{after:?}: {message}"
        );
        let ours = jlopt("--julia=1.12 -passes=jl-late-lower-gc-frame<check> -disable-output", &before, &before);
        assert!(ours.status.success(), "{}", String::from_utf8_lossy(&ours.stderr));
    }
}
