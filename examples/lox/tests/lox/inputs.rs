//! The command line, and sources that are too odd or too large to keep as files.

use std::fs;
use std::process::Command;

use crate::expectation::Outcome;
use crate::suite::lox;

fn run_with(source: impl AsRef<[u8]>, configure: fn(&mut Command) -> &mut Command) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    Outcome::of(configure(&mut lox(file.path())))
}

fn run(source: impl AsRef<[u8]>) -> Outcome {
    run_with(source, |command| command)
}

fn outcome(stdout: &str, stderr: &str, status: i32) -> Outcome {
    Outcome { stdout: stdout.into(), stderr: stderr.into(), status: Some(status) }
}

/// Each way to make a tree deep.
fn nestings(depth: usize) -> Vec<String> {
    let shapes = [
        ("print ", "(", "1", ")", ";"),
        ("print ", "-", "1", "", ";"),
        ("print ", "", "1", " + 1", ";"),
        ("print ", "", "true", " and true", ";"),
        ("var a; ", "a = ", "1", "", ";"),
        ("fun f() { return f; } f", "", "", "()", ";"),
        ("class A {} var a = A(); a.a = a; a", "", "", ".a", ";"),
        ("", "{", "", "}", ""),
        ("", "if (false) 1; else ", "2;", "", ""),
        ("", "fun f() {", "", "}", ""),
        ("", "class A { m() {", "", "} }", ""),
    ];
    let nest = |(start, open, middle, close, end): (&str, &str, &str, &str, &str)| {
        [start, &open.repeat(depth), middle, &close.repeat(depth), end].concat()
    };
    shapes.map(nest).into()
}

#[test]
fn too_much_nesting_is_one_compile_error() {
    // In the last, no chain is long, but each starts at the bottom of the next.
    let chains = format!("{}1{};", "(".repeat(400), format!("{})", "+1".repeat(400)).repeat(400));
    for source in nestings(20_000).into_iter().chain([chains]) {
        let found = run(source);
        assert_eq!((found.status, found.stderr.lines().count()), (Some(65), 1), "{found:?}");
        assert!(found.stderr.ends_with("Too much nesting.\n"), "{found:?}");
    }
}

#[test]
fn deep_nesting_runs() {
    for source in nestings(200) {
        let found = run(source);
        assert_eq!(found.status, Some(0), "{found:?}");
    }
}

#[test]
fn fields_beyond_the_slots_are_kept() {
    let stores: String = (0..260).map(|index| format!("this.f{index} = {index};")).collect();
    let source = format!("class Wide {{ init() {{ {stores} }} }} print Wide().f0; print Wide().f259;");
    assert_eq!(run(source), outcome("0\n259\n", "", 0));
}

#[test]
fn crlf_and_a_byte_order_mark_are_dropped() {
    let expected = outcome("é\nb\n", "Undefined variable 'x'.\n[line 4]\n", 70);
    assert_eq!(run("\u{feff}// A comment.\r\nprint \"é\r\nb\";\r\nx;\r\n"), expected);
}

#[test]
fn invalid_utf8_is_a_compile_error() {
    assert_eq!(run(b"print 1;\nprint \"\xff\";"), outcome("", "[line 2] Error: Invalid UTF-8.\n", 65));
}

#[test]
fn an_unreadable_file_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), &folder.path().join("missing.lox")] {
        let found = Outcome::of(&mut lox(path));
        assert!(found.status == Some(74) && found.stderr.starts_with("Could not read "), "{found:?}");
    }
}

#[test]
fn ir_is_printed_and_not_run() {
    let found = run_with("nil();", |command| command.arg("--ir"));
    assert!(found.status == Some(0) && found.stdout.contains("@lox_main"), "{found:?}");
}

fn allocated_bytes(found: &Outcome) -> u64 {
    let figure = |line: &str| line.split_once(": ").map(|(name, number)| (name.to_owned(), number.parse().unwrap()));
    let figures: Vec<(String, u64)> = found.stderr.lines().map(|line| figure(line).unwrap()).collect();
    figures.iter().find(|(name, _)| name == "allocated bytes").unwrap().1
}

/// Without the optimisers, so that this tests the front end.
#[test]
fn calling_a_method_allocates_nothing() {
    let bytes = |turns| {
        let source = format!(
            "class A {{ m(x) {{ return x; }} }} class B < A {{ m(x) {{ return super.m(x); }} }}
             var b = B(); for (var i = 0; i < {turns}; i = i + 1) b.m(i);"
        );
        allocated_bytes(&run_with(source, |command| command.arg("--unoptimized").env("LOX_STATS", "1")))
    };
    assert_eq!(bytes(1), bytes(100_000));
}
