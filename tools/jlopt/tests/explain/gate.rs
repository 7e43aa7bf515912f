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
fn no_kind_of_definition_hides_behind_a_harmless_name() {
    let flags = [LOWER, "--deny-allocations=^top$"];
    let callers = [
        CALLER.replace("julia_helper_2", "memset"),
        "define void @julia_top_1(ptr %p, i64 %n) { call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 0)  ret void }
         declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"
            .to_owned(),
        r#"@jlplt_memset_3_got = external global ptr "julia.fname"="memset"
           define void @julia_top_1() { %f = load ptr, ptr @jlplt_memset_3_got  call void %f()  ret void }"#
            .to_owned(),
    ];
    for caller in &callers {
        assert!(passes(&flags, &[caller, &format!("{CLEAN_HELPER} @memset = alias void (), ptr @julia_helper_2")]));
        for definition in [
            "@memset = alias void (), ptr @julia_helper_2",
            "@memset = weak alias void (), ptr @julia_helper_2",
            r#"@"\01memset" = alias void (), ptr @julia_helper_2"#,
            "@memset = ifunc void (), ptr @choose  define ptr @choose() { ret ptr @julia_helper_2 }",
            "define weak void @memset() { call void @julia_helper_2()  ret void }",
            r#"module asm ".globl memset; memset: jmp julia_helper_2""#,
        ] {
            assert!(!passes(&flags, &[caller, &format!("{DIRTY_HELPER} {definition}")]), "{caller}\n{definition}");
        }
    }
    let writer = "@jlplt_memset_3_got = global ptr null
        define void @set(ptr %f) { store ptr %f, ptr @jlplt_memset_3_got  ret void }";
    assert!(!passes(&flags, &[&callers[2], writer]));
}

#[test]
fn a_stub_s_strings_may_be_in_another_input() {
    let stub = "@name = external constant [4 x i8]  @library = external constant [8 x i8]  @ccall_log_2 = global ptr null
        declare ptr @ijl_load_and_lookup(ptr, ptr, ptr)
        define void @stub() {
          %f = call ptr @ijl_load_and_lookup(ptr @library, ptr @name, ptr null)  store ptr %f, ptr @ccall_log_2  ret void
        }
        define void @julia_top_1() { %f = load ptr, ptr @ccall_log_2  call void %f()  ret void }";
    let flags = ["--deny-allocations=^top$"];
    for (name, library, is_clean) in [("log", "libm.so", true), ("log", "mine.so", false), ("run", "libm.so", false)] {
        let strings =
            format!(r#"@name = constant [4 x i8] c"{name}\00"  @library = constant [8 x i8] c"{library}\00""#);
        assert_eq!(passes(&flags, &[stub, &strings]), is_clean, "{name} in {library}");
    }
    assert!(!passes(&flags, &[stub]));
}

#[test]
fn names_that_are_not_utf_8_stay_apart() {
    let named = |text: &str, name: &str| text.replace("julia_helper_2", &format!("\"g{name}\""));
    for (defined, is_same) in [(r"\FF", true), (r"\FE", false), ("\u{fffd}", false), ("\u{fffd}FF", false)] {
        let inputs = [named(CALLER, r"\FF"), named(CLEAN_HELPER, defined)];
        assert_eq!(passes(&["--deny-allocations=^top$"], &inputs), is_same, "{defined}");
    }
}

#[test]
fn a_match_is_judged_although_it_is_an_alias_or_the_pipeline_deletes_it() {
    for (helper, is_clean) in [(CLEAN_HELPER, true), (DIRTY_HELPER, false)] {
        for definition in [
            "@julia_f_5 = alias void (), ptr @julia_helper_2",
            "@julia_f_5 = internal alias void (), ptr @julia_helper_2",
            "define internal void @julia_f_5() alwaysinline { call void @julia_helper_2()  ret void }",
            "define available_externally void @julia_f_5() { call void @julia_helper_2()  ret void }",
        ] {
            let user =
                "define void @julia_f_4() { ret void }  define void @user() { call void @julia_f_5()  ret void }";
            for pipeline in ["-passes=julia", "-passes=elim-avail-extern,globalopt,julia"] {
                let input = format!("{helper} {definition} {user}");
                assert_eq!(
                    passes(&[pipeline, "--deny-allocations=^f$"], &[input]),
                    is_clean,
                    "{pipeline} {definition}"
                );
            }
        }
    }
}

#[test]
fn an_inlined_method_is_judged_by_its_own_part_of_the_caller() {
    let input = [include_str!("inlined.ll")];
    let deny = |name: &str| format!("--deny-allocations=^{name}$");
    let messages = run(&[&deny("dirty")], &input).unwrap_err();
    assert!(messages.contains("#dirty#1, inlined in julia_outer_3: 1 allocation\n  a.jl:9: boxed"), "{messages}");
    assert!(!passes(&[&deny("dirty_before_error")], &input) && !passes(&[&deny("dirty_merged")], &input));
    assert_eq!(run(&["-passes=julia", "-S"], &input).unwrap().matches("call void @j_elsewhere_1").count(), 1);
    assert!(passes(&[&deny("throws")], &input) && !passes(&[&deny("throws"), "--count-error-paths"], &input));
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
    let messages = run(&[&absent, "--deny-allocations=wrong", &dirty], &inputs).unwrap_err();
    for words in ["misspelt$ fits no function", "wrong fits no function", "helper$ is violated"] {
        assert!(messages.contains(words), "{messages}");
    }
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
