//! Runs jlopt on each `.ll` file in the folders here. A file's first line says what it shows, and the comments after it
//! what to run and to expect. `JLOPT_CASES=TEXT` picks the files whose path has that text.
//!
//! | Line | Means |
//! | --- | --- |
//! | `; RUN: FLAGS` | Runs `jlopt -S FLAGS FILE`, for every version unless `--julia` or `--collector` is given; `%s` is the file too, and `%c` the folder `collectors` |
//! | `; IN: @NAME` | The lines that follow look only at this function |
//! | `; NEXT: TEXT` | The output has this text, after the last that matched |
//! | `; THEN: TEXT` | The line below the last match starts with it |
//! | `; NONE: TEXT` | The output lacks it |
//! | `; COUNT: N TEXT` | The output has it `N` times |
//! | `; STORY: TEXT` | It is the output's whole [story](test_support::IrText::story) |
//! | `; UNCHANGED` | The passes change nothing, and report so |
//! | `; ERROR: TEXT` | The run fails, with this in its message |
//! | `; REFUSED: KIND` | It fails with this `ErrorKind` and a remedy, and leaves the module unchanged |
//! | `; FINDING: MESSAGE` | It fails, and these lines are all of its findings, in order |
//! | `; AT: TEXT` | It fails, and the instruction of the first finding has this text |
//!
//! Expectations are about each of the `RUN` lines that stand together above them. In a text, `{{…}}` is a regular
//! expression, which must stand for any number that LLVM gives to a value.

mod case;

use std::path::{Path, PathBuf};
use std::{env, fs, panic};

use case::jlopt;

const WRONG_LOWERINGS: &str = "wrong-lowerings";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

/// The files at any depth of `folder` whose names end in `suffix`.
fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path, suffix));
        } else if path.to_str().unwrap().ends_with(suffix) {
            found.push(path);
        }
    }
    found.sort();
    found
}

#[test]
fn every_case_gives_what_it_says() {
    let wanted = env::var("JLOPT_CASES").unwrap_or_default();
    let mut cases = files(&root(), ".ll");
    cases.retain(|file| !file.parent().unwrap().ends_with(WRONG_LOWERINGS) && file.to_str().unwrap().contains(&wanted));
    assert!(!cases.is_empty(), "no case has `{wanted}` in its path");
    let mut failed = Vec::new();
    for file in cases {
        if panic::catch_unwind(|| case::check(&file)).is_err() {
            eprintln!("That was {}\n", file.display());
            failed.push(file.strip_prefix(root()).unwrap().to_owned());
        }
    }
    assert!(failed.is_empty(), "these cases fail: {failed:#?}");
}

/// Each pair is a function and a lowering of it that corrupts the heap.
#[test]
fn the_checker_rejects_each_wrong_lowering_and_accepts_ours() {
    let functions = files(&root().join(WRONG_LOWERINGS), ".before.ll");
    assert!(!functions.is_empty());
    for before in functions {
        let after = PathBuf::from(before.to_str().unwrap().replace(".before.ll", ".after.ll"));
        let message = jlopt("--julia=1.12 --check-roots=%s", &after, &before).unwrap_err().message;
        assert!(
            message.contains("the root checker rejects") && !message.contains("not a lowering"),
            "{after:?}: {message}"
        );
        jlopt("--julia=1.12 -passes=jl-late-lower-gc-frame<check> -disable-output", &before, &before).unwrap();
    }
}
