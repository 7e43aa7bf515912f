//! The language's corners, and its errors.

use std::fs;
use std::process::Output;

use crate::pebble;

fn run(source: &str, variable: (&str, &str)) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    pebble(file.path()).args(["--check", "run", "3"]).envs([variable]).output().unwrap()
}

fn assert_prints(source: &str, expected: &str) {
    let output = run(source, ("PEBBLE_STRESS", "1"));
    let printed = String::from_utf8_lossy(&output.stdout).trim().replace('\n', " ");
    assert_eq!((printed.as_str(), output.status.code()), (expected, Some(0)), "{output:?}");
}

fn assert_fails(source: &str, expected: &str) {
    let output = run(source, ("PEBBLE_HEAP_MB", "4"));
    assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{expected}: {output:?}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_readmes_program_runs() {
    let (_, rest) = include_str!("../../../README.md").split_once("```text").unwrap();
    assert_prints(rest.split_once("```").unwrap().0, "3 -1");
}

#[test]
fn objects_outlive_errors_that_unwind_frames() {
    assert_prints(
        "record Box { value: int, rest: Box }
         fn sink(depth: int, rest: Box) -> Box {
             let mine = Box(depth, rest);
             if depth == 0 { throw rest.rest.value; }
             return Box(sink(depth - 1, mine).value, mine);
         }
         fn main(depth: int) {
             let kept = [Box; 1];
             kept[0] = Box(40, nil);
             while depth < 6 {
                 try {
                     try { sink(depth, nil); } catch inner { kept[0] = Box(kept[0].value + inner, kept[0]); throw depth; }
                 } catch outer {
                     kept[0] = Box(kept[0].value + outer, kept[0]);
                 }
                 depth = depth + 1;
             }
             print(kept[0].value);
             print(kept[0].rest.rest.value);
         }",
        "58 51",
    );
}

#[test]
fn arrays_may_be_empty_or_large() {
    assert_prints(
        "fn main(n: int) {
             let rows = [[int]; n * 10000];
             rows[0] = [int; n - 3];
             rows[29999] = [int; n];
             rows[29999][2] = -7;
             rows[1] = [int; 1500];
             print(len(rows[0])); print(rows[29999][2] / 2); print(rows[1][1499]); print(rows[2] == nil);
         }",
        "0 -3 0 1",
    );
}

#[test]
fn closures_copy_what_they_capture_and_files_may_have_crlf() {
    assert_prints(
        "\u{feff}fn main(n: int) { // A comment.\r\n let nested = fn() -> fn(int) { return fn(m: int) { return n * m; }; };\r
         n = 0; print(nested()(5)); }\r\n",
        "15",
    );
}

#[test]
fn a_call_in_tail_position_takes_no_stack_outside_try() {
    // Without jumps these frames would need over 1 GB.
    let output = run(
        "record Box { value: int }
         fn wide(n: int, a: Box, b: int, c: int, d: int, e: int, f: int, g: int, h: Box) {
             let next = fn(m: int) { return narrow(m, h); };
             try { throw 1; } catch error { if n & 65535 == 0 { return next(n - error); } }
             return 0;
         }
         fn narrow(n: int, last: Box) {
             if n <= 0 { return last.value; }
             if n & 65535 == 0 { return wide(n, last, 0, 0, 0, 0, 0, 0, Box(last.value + 1)); }
             return other(n - 1, 0, 0, 0, 0, 0, 0, 0, last);
         }
         fn other(n: int, a: int, b: int, c: int, d: int, e: int, f: int, g: int, last: Box) {
             let next = fn() { return narrow(n, last); };
             if a { return 0; }
             return next();
         }
         fn guarded(n: int) { try { return fails(n); } catch error { return error + 1; } }
         fn fails(n: int) { throw n; }
         fn main(n: int) { print(narrow(1 << 26, Box(0))); print(guarded(n)); }",
        ("PEBBLE_HEAP_MB", "4"),
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout), "1024\n4\n", "{output:?}");
}

#[test]
fn a_full_heap_is_an_error_that_can_be_caught_and_recovered_from() {
    let output = run(
        "record List { rest: List }
         fn grow(list: List) -> List { return List(list); }
         fn main(n: int) {
             while n > 0 {
                 try { let list: List = nil; while 1 { list = List(list); } } catch error { print(error); }
                 try { let list: List = nil; while 1 { list = grow(list); } } catch error { print(error); }
                 try { print(len([int; 1000000])); } catch error { print(error); }
                 print(len([int; 100000]));
                 n = n - 1;
             }
         }",
        ("PEBBLE_HEAP_MB", "4"),
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout), "-4\n-4\n-4\n100000\n".repeat(3), "{output:?}");
}

#[test]
fn a_thread_that_spins_without_allocating_lets_others_collect() {
    assert_prints(
        "record Box { value: int }
         fn ping(n: int) { return pong(n + 1); }
         fn pong(n: int) { return ping(n + 1); }
         fn main(n: int) {
             spawn(fn() { while 1 {} });
             spawn(fn() { return ping(0); });
             let boxes = [Box; 200];
             while n < 200 { boxes[n] = Box(n); n = n + 1; }
             print(join(spawn(fn() { return boxes[199].value; })));
         }",
        "199",
    );
}

#[test]
fn faults_end_the_program_with_their_cause() {
    for (body, expected) in [
        ("let a = [int; n]; a[n] = 1;", "out of bounds"),
        ("[int; -n];", "out of bounds"),
        ("let a: List = nil; a.rest;", "nil was used"),
        ("print(1 / (n - 3));", "division"),
        ("join(spawn(fn() { throw n; }));", "3 was thrown and not caught"),
        ("join(n);", "never spawned"),
        ("let a: List = nil; while n { a = List(a); }", "raise PEBBLE_HEAP_MB"),
    ] {
        assert_fails(&format!("record List {{ rest: List }} fn main(n: int) {{ {body} }}"), expected);
    }
}

#[test]
fn mistakes_are_refused_with_their_line() {
    for (body, expected) in [
        ("print(nil);", "function `main`: line 2: expected `int`, found `nil`"),
        ("if n { Pair(1, 2).a = 3; }", "line 2: a captured variable, or a field without `var`"),
        ("Pair(1);", "expected 2 arguments, found 1"),
        ("n.a;", "`int` has no field `a`"),
        ("[Triple; 1];", "there is no record `Triple`"),
        ("let x = nil;", "needs a type"),
        ("n = $;", "line 2: expected an expression, found `$`"),
        (&"(".repeat(100_000), "nests more than"),
        (&"1+".repeat(100_000), "nests more than"),
    ] {
        assert_fails(&format!("record Pair {{ a: int, b: int }}\nfn main(n: int) {{ {body} }}"), expected);
    }
    assert_fails("", "there is no function `main`");
}
