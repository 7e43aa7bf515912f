//! No output destroys an input, another output or a stream, and a failed write leaves nothing.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::process::Command;

use super::{FOLDABLE, Outcome, Place};

const FOLDED: &str = "ret i32 %x";

impl Place {
    /// Runs a line of the shell, in which `fold` is jlopt with a pass that changes `good.ll`.
    fn shell(&self, line: &str) -> Outcome {
        let functions = r#"jlopt() { timeout 60 "$JLOPT" "$@"; }; fold() { jlopt -S -passes=instcombine "$@"; }"#;
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("{functions}\n{line}")).current_dir(&self.0);
        let output = command.env("JLOPT", env!("CARGO_BIN_EXE_jlopt")).env("JLOPT_JULIA", "1.12").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Outcome { status: output.status.code(), stdout: output.stdout, stderr }
    }

    fn names(&self) -> Vec<String> {
        self.shell("ls -A").text().lines().map(str::to_owned).collect()
    }
}

#[test]
fn a_stream_s_file_is_written_through_the_stream() {
    let place = Place::new();
    place.shell("ln -s /dev/stdout link").text();
    for (name, stream) in [("/dev/stdout", 1), ("/dev/fd/1", 1), ("link", 1), ("log", 1), ("/dev/stderr", 2)] {
        let line =
            format!("{{ echo before >&{stream}; fold good.ll -o {name}; echo after >&{stream}; }} {stream}> log");
        place.shell(&line).text();
        let log = place.read("log");
        assert!(log.starts_with("before\n") && log.contains(FOLDED) && log.ends_with("}\nafter\n"), "{name}: {log}");
    }
    place.shell("echo before > log; fold good.ll -o /dev/fd/3 3>> log").text();
    assert!(place.read("log").starts_with("before\n") && place.read("log").contains(FOLDED));
}

#[test]
fn outputs_that_share_standard_output_all_arrive() {
    let place = Place::new();
    for flags in ["--report=/dev/stdout", "--report=out", "--report=/dev/stdout -o /dev/stdout", "--report=- -o out"] {
        place.shell(&format!("fold good.ll {flags} > out")).text();
        let out = place.read("out");
        assert!(out.contains("\"passes\"") && out.contains(FOLDED), "{flags}: {out}");
    }
    place
        .shell("cp good.ll two.ll; mkdir dir; ln -s /dev/stdout dir/two.ll; fold good.ll two.ll --out-dir=dir > out")
        .text();
    assert!(place.read("out").contains(FOLDED));
}

#[test]
fn a_failed_write_leaves_no_file_or_the_old_one() {
    let place = Place::new();
    place.write("big.ll", format!("{FOLDABLE}@text = global [9000 x i8] c\"{}\"", "x".repeat(9000)));
    place.write("old", "precious");
    place.shell("ln -s new dangling").text();
    let names = place.names();
    for flag in ["-o new", "-o old", "-o dangling", "-disable-output -passes=julia --report=new"] {
        let line = format!("trap '' XFSZ; ulimit -f 1; fold big.ll {flag}");
        place.shell(&line).assert_fails(1, &["cannot write", "too large"]);
        assert_eq!((place.names(), place.read("old")), (names.clone(), "precious".to_owned()), "{flag}");
    }
    for flags in ["-o /dev/full", "> /dev/full", "-o /dev/stdout > /dev/full", "-o .", "-o old/", "-o new/"] {
        place.shell(&format!("fold good.ll {flags}")).assert_fails(1, &["cannot write"]);
    }
    place.shell("ln -s cycle cycle; fold good.ll -o cycle").assert_fails(1, &["cannot write cycle"]);
}

#[test]
fn a_closed_stream_is_an_error_only_if_it_is_used() {
    let place = Place::new();
    for flags in ["good.ll >&-", "good.ll 1< bad.ll", "good.ll -o /dev/stdout >&-", "<&-"] {
        place.shell(&format!("fold {flags}")).assert_fails(1, &["it is closed"]);
    }
    place.shell("fold good.ll -o out <&- >&- && fold good.ll 1<> /dev/null").text();
    assert!(place.read("out").contains(FOLDED));
}

#[test]
fn no_report_overwrites_what_is_read() {
    let place = Place::new();
    place.write("list", "good.ll\n");
    let setup = "jlopt --print-runtime -o profile.json; mkdir dir; cp good.ll dir; cp good.ll member.ll
        ar rcST thin.a member.ll; ln -s good.ll soft; ln good.ll hard";
    place.shell(setup).text();
    let contents = || place.shell("cat good.ll list profile.json member.ll dir/good.ll").text();
    let before = contents();
    for flag in ["--report", "--pass-remarks-output", "-info-output-file"] {
        for (inputs, victim) in [
            ("good.ll", "good.ll"),
            ("good.ll", "dir/../good.ll"),
            ("good.ll", "soft"),
            ("soft", "hard"),
            ("< good.ll", "good.ll"),
            ("@list", "list"),
            ("@list", "good.ll"),
            ("good.ll --runtime=profile.json", "profile.json"),
            ("thin.a", "member.ll"),
            ("bad.ll good.ll -disable-output", "good.ll"),
        ] {
            place.shell(&format!("fold {inputs} {flag}={victim}")).assert_fails(2, &[flag, "would overwrite"]);
        }
    }
    for line in [
        "fold @list -o list",
        "fold good.ll >> good.ll",
        "fold < good.ll >> hard",
        "fold good.ll -disable-output --report=- >> soft",
        "fold good.ll -o /dev/stdout >> good.ll",
        "fold good.ll -o /dev/fd/3 3>> good.ll",
        "jlopt --explain @list >> list",
        "jlopt --check-roots=dir good.ll >> dir/good.ll",
        "fold good.ll --runtime=profile.json -o profile.json",
        "fold thin.a -o member.ll",
        "ln -s ../good.ll dir/bad.ll; fold bad.ll good.ll --out-dir=dir",
        "jlopt --check-roots=dir good.ll --report=dir/good.ll",
        "jlopt --check-roots=dir/good.ll good.ll --report=hard",
        "jlopt --probe-julia=good.ll -o good.ll",
    ] {
        place.shell(line).assert_fails(2, &["would overwrite"]);
    }
    assert_eq!(contents(), before);
}

#[test]
fn no_two_outputs_share_a_file() {
    let place = Place::new();
    place.write("old", "precious");
    place.shell("ln -s new dangling; ln old hard; mkfifo pipe; mkdir dir; ln -s dir alias").text();
    let flags = ["-o ", "--report=", "--pass-remarks-output="];
    let names = [("new", "./new"), ("new", "dangling"), ("old", "hard"), ("pipe", "pipe"), ("dir/a", "alias/a")];
    for (index, first) in flags.iter().enumerate() {
        for (one, other) in names {
            let line = format!("fold good.ll {first}{one} {}{other}", flags[(index + 1) % flags.len()]);
            place.shell(&line).assert_fails(2, &["would both be written"]);
        }
    }
    place.shell("fold good.ll --out-dir=fresh --report=fresh/good.ll").assert_fails(2, &["would both be written"]);
    assert!(place.read("old") == "precious" && !place.0.path().join("new").exists());
    place.shell("fold good.ll -o /dev/null --report=/dev/null").text();
}

#[test]
fn an_output_keeps_its_links_its_mode_and_its_kind() {
    let place = Place::new();
    let metadata = |name| fs::symlink_metadata(place.0.path().join(name)).unwrap();
    place.shell("umask 027; echo > old; chmod 604 old; ln -s old soft; ln -s new dangling; mkfifo pipe").text();
    place.shell("umask 027; fold good.ll -o soft && fold good.ll -o dangling").text();
    assert!(place.read("old").contains(FOLDED) && place.read("new").contains(FOLDED));
    assert!(metadata("soft").is_symlink() && metadata("dangling").is_symlink());
    assert_eq!(["old", "new"].map(|name| metadata(name).permissions().mode() & 0o777), [0o604, 0o640]);

    assert!(place.shell("timeout 60 cat pipe & fold good.ll -o pipe; wait").text().contains(FOLDED));
    assert!(place.shell("cat good.ll > pipe & fold pipe").text().contains(FOLDED));
    assert!(metadata("pipe").file_type().is_fifo());

    place.shell("cp good.ll two.ll; fold good.ll -o good.ll && fold two.ll bad.ll --out-dir=.").text();
    assert!(place.read("good.ll").contains(FOLDED) && place.read("two.ll").contains(FOLDED), "in place");
}

#[test]
fn an_unreadable_input_hides_no_other_s_faults() {
    let place = Place::new();
    let unrooted = "declare ptr addrspace(10) @make()
        define ptr addrspace(10) @f() {
          %first = call ptr addrspace(10) @make()
          %second = call ptr addrspace(10) @make()
          ret ptr addrspace(10) %first
        }";
    place.write("unsound.ll", unrooted);
    place.shell("mkdir before; cp good.ll unsound.ll before").text();
    for inputs in ["missing.ll unsound.ll good.ll", "good.ll unsound.ll missing.ll -j2"] {
        let outcome = place.run(&format!("--check-roots=before {inputs} --report=report.json"));
        outcome.assert_fails(1, &["missing.ll", "unsound.ll: in function `f`", "1 of 3 inputs", "rejects 1 of 2"]);
        let report: serde_json::Value = serde_json::from_str(&place.read("report.json")).unwrap();
        assert_eq!([&report["rejected"][0]["input"], &report["unread"][0]["input"]], ["unsound.ll", "missing.ll"]);
    }
    place.run("--check-roots=before good.ll missing.ll").assert_fails(1, &["1 of 2 inputs"]);
    for line in ["--check-roots=before good.ll -", "--check-roots=-"] {
        place.run(line).assert_fails(2, &["standard input"]);
    }
}

#[test]
fn empty_and_thin_archives_become_archives_that_ar_reads() {
    let place = Place::new();
    assert_eq!(place.shell("ar rc empty.a && fold empty.a -o out.a && ar t out.a").text(), "");

    let thin = "mkdir -p lib/deep; cp good.ll lib/deep/a_name_too_long_for_a_header.ll; cp good.ll 'lib/a b.ll'
        (cd lib; ar rcST thin.a deep/*.ll 'a b.ll') && fold lib/thin.a -o out.a && ar t out.a";
    assert_eq!(place.shell(thin).text(), "a_name_too_long_for_a_header.ll\na b.ll\n");
    assert_eq!(place.shell("ar p out.a").text().matches(FOLDED).count(), 2);
    place.shell("rm 'lib/a b.ll'; fold lib/thin.a").assert_fails(1, &["thin archive", "lib/a b.ll"]);
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
fn a_probe_fails_if_another_build_s_facts_would_complete_it() {
    let place = Place::new();
    let probe = |offset: u32| {
        place.write("julia", format!("#!/bin/sh\necho 'julia 1.12.5'; echo 'fact task_ptls {offset}'"));
        place.shell("chmod +x julia; jlopt --probe-julia=./julia -o profile.json")
    };
    probe(168).text();
    probe(200).assert_fails(1, &["task_eh", "pools"]);
    assert!(place.read("profile.json").contains("\"task_ptls\": 200"));
}
