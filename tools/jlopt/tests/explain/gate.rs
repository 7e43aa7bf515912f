//! What `--deny-allocations` passes, across calls and inputs.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;

use tempfile::TempDir;

use super::LOWER;

const VERDICTS: &str = include_str!("verdicts.ll");
const CALLER: &str =
    "declare void @julia_helper_2()  define void @julia_top_1() { call void @julia_helper_2()  ret void }";
const CLEAN_HELPER: &str = "define void @julia_helper_2() { ret void }";
const DIRTY_HELPER: &str = "declare ptr @ijl_box_int64(i64)
    define internal void @julia_inner_3() { call ptr @ijl_box_int64(i64 1000)  ret void }
    define void @julia_helper_2() { call void @julia_inner_3()  ret void }";

/// What jlopt prints for these inputs if it succeeds, and else all its messages.
fn run(flags: &[&str], inputs: &[impl AsRef<[u8]>]) -> Result<String, String> {
    let folder = TempDir::new().unwrap();
    let mut words: Vec<OsString> = ["--julia=1.12"].iter().chain(flags).map(Into::into).collect();
    for (index, contents) in inputs.iter().enumerate() {
        let path = folder.path().join(format!("{index}.ll"));
        fs::write(&path, contents).unwrap();
        words.push(path.into_os_string());
    }
    let (mut printed, mut messages) = (Vec::new(), Vec::new());
    match jlopt::run(words, &[][..], &mut printed, &mut messages) {
        Ok(()) => Ok(String::from_utf8(printed).unwrap()),
        Err(error) => Err(format!("{}{error}", String::from_utf8(messages).unwrap())),
    }
}

#[track_caller]
fn passes(flags: &[&str], inputs: &[impl AsRef<[u8]>]) -> bool {
    run(flags, inputs).inspect_err(|messages| assert!(messages.contains("is violated"), "{messages}")).is_ok()
}

#[test]
fn each_function_gets_the_verdict_in_its_name() {
    let definitions = VERDICTS.lines().filter(|line| line.starts_with("define"));
    let names: Vec<_> = definitions.map(|line| line.split(['@', '(']).nth(1).unwrap()).collect();
    assert!(names.len() > 40);
    let denied = run(&[LOWER, "--deny-allocations=."], &[VERDICTS]).unwrap_err();
    let strictly = run(&[LOWER, "--deny-allocations=.", "--count-error-paths"], &[VERDICTS]).unwrap_err();
    let explained = format!("\n{}", run(&[LOWER, "--explain"], &[VERDICTS]).unwrap());
    for name in names {
        let (heading, is_clean) = (format!("\n{name}: "), name.starts_with("clean"));
        assert_eq!(denied.contains(&heading), name.starts_with("dirty"), "{name}:\n{denied}");
        assert_eq!(strictly.contains(&heading), !is_clean, "{name}:\n{strictly}");
        assert_eq!(explained.contains(&format!("{heading}no allocations")), is_clean, "{name}:\n{explained}");
    }
    for flag in ["--deny-allocations=^(clean|throws)", "--deny-allocations=^clean"] {
        assert!(passes(&[flag], &[VERDICTS]), "after the whole pipeline");
    }
}

#[test]
fn callees_are_followed_into_other_inputs_and_named() {
    let flags = ["--deny-allocations=^top$"];
    assert!(run(&flags, &[CALLER]).unwrap_err().contains("call of `helper`: it is only declared"));
    assert!(passes(&flags, &[CALLER, CLEAN_HELPER]) && passes(&flags, &[CLEAN_HELPER, CALLER]));
    let chain = "0.ll: --deny-allocations=^top$ is violated\n\
                 julia_top_1: 1 call that may allocate, no GC frame\n  \
                 call of `helper`: it may allocate\n    \
                 in `helper`, call of `inner`\n    \
                 in `inner`, boxed `Int64`: it is used as an object\n\
                 1 of 2 inputs failed";
    let messages = run(&flags, &[CALLER, DIRTY_HELPER]).unwrap_err();
    assert!(messages.ends_with(chain), "{messages}");
}

#[test]
fn only_what_a_linker_would_choose_stands_for_a_callee() {
    let flags = [LOWER, "--deny-allocations=^top$"];
    for linkage in ["define internal", "define weak"] {
        assert!(!passes(&flags, &[CALLER, &CLEAN_HELPER.replace("define", linkage)]), "{linkage}");
    }
    assert!(!passes(&flags, &[CALLER, &CLEAN_HELPER.replace("_2", "_9")]), "another method of the same function");
    assert!(!passes(&flags, &[CALLER, CLEAN_HELPER, DIRTY_HELPER]));
    let own_strlen = DIRTY_HELPER.replace("julia_helper_2", "strlen");
    assert!(!passes(&flags, &[CALLER.replace("julia_helper_2", "strlen"), own_strlen]));
}

#[test]
fn a_slot_may_hold_any_clone() {
    let caller = "@julia_helper_2.reloc_slot = external global ptr
        define void @julia_top_1() { %f = load ptr, ptr @julia_helper_2.reloc_slot  call void %f()  ret void }";
    let with_clone = |clone: &str| [caller.to_owned(), CLEAN_HELPER.to_owned() + &clone.replace("_2", "_2.1")];
    let flags = [LOWER, "--deny-allocations=^top$"];
    assert!(passes(&flags, &with_clone(CLEAN_HELPER)));
    assert!(!passes(&flags, &with_clone(DIRTY_HELPER)) && !passes(&flags, &[caller]));
}

#[test]
fn callees_are_followed_into_other_members() {
    for (helper, is_clean) in [(CLEAN_HELPER, true), (DIRTY_HELPER, false)] {
        let mut archive = ar::Builder::new(Vec::new());
        for (name, text) in [("a.ll", CALLER), ("b.ll", helper)] {
            archive.append(&ar::Header::new(name.into(), text.len() as u64), text.as_bytes()).unwrap();
        }
        assert_eq!(passes(&["--deny-allocations=^top$", "-j2"], &[archive.into_inner().unwrap()]), is_clean);
    }
}

#[test]
fn only_the_input_that_offends_gets_no_output() {
    let folder = TempDir::new().unwrap();
    let out_dir = format!("--out-dir={}", folder.path().display());
    assert!(!passes(&["--deny-allocations=^top$", "-S", &out_dir], &[CALLER, DIRTY_HELPER]));
    assert!(!folder.path().join("0.ll").exists());
    assert!(fs::read_to_string(folder.path().join("1.ll")).unwrap().contains("@julia_helper_2"));
}

#[test]
fn a_pattern_covers_every_convention_but_not_the_wrapper_that_boxes() {
    let named = |symbol: &str| DIRTY_HELPER.replace("julia_helper_2", &format!("\"{symbol}\""));
    let update = "define void @julia_update_7() { ret void }".to_owned();
    for pattern in ["--deny-allocations=^(step!|update)$", "--deny-allocations=^julia_(step|update)!?_"] {
        for symbol in ["julia_step!_1", "japi1_step!_1", "japi3_stepNOT._1", "julia_stepNOT._1.2"] {
            assert!(!passes(&[pattern], &[&named(symbol), &update]), "{pattern} {symbol}");
        }
        for symbol in ["jfptr_step!_1", "julia_step!s_1"] {
            assert!(passes(&[pattern], &[&named(symbol), &update]), "{pattern} {symbol}");
        }
    }
    assert!(!passes(&["--deny-allocations=^step!$"], &[named("julia_YY.stepNOT.YY.4_1")]), "a body with keywords");
}

#[test]
fn no_pattern_is_dropped() {
    let [dirty, clean, absent] = ["^helper$", "^top$", "^misspelt$"].map(|it| format!("--deny-allocations={it}"));
    let inputs = [DIRTY_HELPER, "define void @julia_top_1() { ret void }"];
    assert!(passes(&[&clean], &inputs) && !passes(&[&dirty, &clean], &inputs));
    assert!(run(&[&absent, &clean], &inputs).unwrap_err().contains("fits no function"));
    assert!(run(&["--explain"], &[""]).unwrap_err().contains("no input defines a function"));
    for task in ["--print-pipeline", "--check-roots=.", "--print-runtime", "--list-passes"] {
        assert!(run(&[&dirty, task], &inputs).unwrap_err().contains("cannot be used with"), "{task}");
    }
}

#[test]
fn the_verdict_is_about_the_pipeline_s_output() {
    let (input, pipeline) = ([include_str!("deleted-after-lowering.ll")], "-passes=julia<level=2;dump_native>");
    let left = run(&[pipeline, "-S"], &input)
        .unwrap()
        .lines()
        .filter(|line| line.contains("= call") && line.contains("_alloc("))
        .count();
    let explained = run(&[pipeline, "--explain"], &input).unwrap();
    assert_eq!(explained.matches(" bytes: ").count(), left, "{explained}");
    assert!(explained.contains("object of 24 bytes: it is returned"), "{explained}");
    assert_eq!(passes(&[pipeline, "--deny-allocations=^held$"], &input), left == 1);
    assert!(!passes(&[LOWER, "--deny-allocations=^held$"], &input));
}

#[test]
fn the_gate_leaves_the_output_as_it_would_be() {
    let output = |flags: &[&str]| run(flags, &[VERDICTS]).unwrap().split_once("target triple").unwrap().1.to_owned();
    assert_eq!(output(&["-passes=julia", "-S"]), output(&["--deny-allocations=^clean", "-S", "-o", "-"]));
}

#[test]
fn a_long_chain_is_followed_to_its_end_and_shortened() {
    const DEPTH: usize = 5000;
    let mut text = DIRTY_HELPER.replace("julia_helper_2", "f0");
    for depth in 1..=DEPTH {
        writeln!(text, "define void @f{depth}() {{ call void @f{}()  ret void }}", depth - 1).unwrap();
    }
    let messages = run(&[LOWER, &format!("--deny-allocations=^f{DEPTH}$")], &[text]).unwrap_err();
    assert!(messages.contains("(4985 more in between)\n    in `inner`, boxed `Int64`"), "{messages}");
}
