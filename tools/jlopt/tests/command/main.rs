//! The `jlopt` command, as a user runs it.

mod collector;
#[cfg(unix)]
mod files;
mod objects;
mod released;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const FOLDABLE: &str = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n";
const ILLEGAL_CAST: &str =
    "define ptr @leak(ptr addrspace(10) %x) {\n  %y = addrspacecast ptr addrspace(10) %x to ptr\n  ret ptr %y\n}\n";
const ALLOCATES: &str = "target triple = \"x86_64-unknown-linux-gnu\"
declare ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64)
define ptr addrspace(10) @f(ptr %ptls) {
  %object = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %ptls, i64 8, i64 16)
  ret ptr addrspace(10) %object
}";

/// A directory that holds `good.ll` and `bad.ll`, in which commands run.
struct Place(TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

impl Place {
    fn new() -> Self {
        let place = Self(TempDir::new().unwrap());
        place.write("good.ll", FOLDABLE);
        place.write("bad.ll", ILLEGAL_CAST);
        place
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(name)).unwrap()).into_owned()
    }

    /// Runs the words of `line`, with Julia 1.12 named in the environment.
    fn run(&self, line: &str) -> Outcome {
        self.run_with(line, "1.12", b"")
    }

    fn run_with(&self, line: &str, dialect: &str, stdin: &[u8]) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_jlopt"));
        command.args(line.split_whitespace()).current_dir(&self.0).env("JLOPT_JULIA", dialect);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = child.wait_with_output().unwrap();
        Outcome {
            status: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    /// What a successful run printed.
    #[track_caller]
    fn text(&self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    fn assert_fails(&self, status: i32, causes: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(causes.iter().all(|cause| self.stderr.contains(cause)), "{causes:?} in {}", self.stderr);
        assert!(self.stdout.is_empty());
    }
}

#[test]
fn flags_take_one_dash_or_two_and_their_value_either_way() {
    let place = Place::new();
    for line in [
        "-passes=instcombine -S good.ll",
        "--passes instcombine --S good.ll --o -",
        "good.ll -p instcombine -S -o=- -j2 -mattr -avx -instcombine-max-num-phis 4",
        "-O1 -S -- good.ll",
        "-enable-new-pm=1 --opaque-pointers --load-pass-plugin=libjulia-codegen.so -passes=julia -S good.ll",
    ] {
        assert!(place.run(line).text().contains("ret i32 %x"), "{line}");
    }
}

#[test]
fn bitcode_goes_through_pipes() {
    let place = Place::new();
    let bitcode = place.run_with("-passes=instcombine", "1.12", FOLDABLE.as_bytes()).stdout;
    assert!(bitcode.starts_with(b"BC"));
    assert!(place.run_with("-S -", "1.12", &bitcode).text().contains("ret i32 %x"));
    assert_eq!(place.run("-disable-output good.ll").text(), "");
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    let place = Place::new();
    place.run_with("good.ll", "", b"").assert_fails(2, &["--julia=1.12", "never guessed"]);
    for (line, cause) in [
        ("--julia=1.9", "not supported"),
        ("--pases=dce", "--passes"),
        ("-passes=bogus", "--list-passes"),
        ("-passes=julia<fast>", "no option `fast`"),
        ("-passes=jl-lower-ptls<imaging=2>", "yes or no"),
        ("-mtriple=z80", "no back end"),
        ("-force-vector-width=wide", "LLVM rejects"),
        ("-print-before", "needs a value"),
        ("--load-pass-plugin=libOther.so", "loads no plugins"),
        ("--opaque-pointers=0", "always on"),
        ("--fact=task-ptls=x", "must be an integer"),
        ("--set=jl-licm", "PASS.OPTION=VALUE"),
        ("-j0", "--jobs"),
        ("bad.ll", "--out-dir"),
        ("./good.ll --out-dir=out", "would both be written"),
        ("- -disable-output", "standard input"),
    ] {
        place.run(&format!("good.ll {line}")).assert_fails(2, &[cause]);
    }
}

#[test]
fn bad_input_exits_with_1_and_leaves_the_output_alone() {
    let place = Place::new();
    place.write("out.ll", "precious");
    place.write("syntax.ll", "define void");
    place.write("cycle.ll", "define i8 @f() { %x = add i8 %x, 1  ret i8 %x }");
    place.write("cpu.ll", "target triple = \"x86_64-linux-gnu\" define void @f() \"target-cpu\"=\"z80\" { ret void }");
    place.write("allocates.ll", ALLOCATES);
    for (line, causes) in [
        ("missing.ll", &["cannot read missing.ll"][..]),
        ("syntax.ll", &["syntax.ll:1:12"]),
        ("cycle.ll -disable-verify -passes=instcombine", &["cycle.ll", "verifier"]),
        ("bad.ll -passes=GCInvariantVerifier", &["bad.ll", "`leak`", "addrspacecast"]),
        ("cpu.ll -passes=instcombine", &["cpu.ll", "the CPU of `f`"]),
        ("allocates.ll -mcpu=z80", &["not a CPU"]),
        ("allocates.ll -passes=FinalLowerGC --julia=1.10", &["not of the dialect of Julia 1.10"]),
        ("allocates.ll -passes=FinalLowerGC --julia=1.13", &["pool classes", "--probe-julia"]),
        ("good.ll -o nowhere/out.ll", &["cannot write nowhere/out.ll"]),
    ] {
        place.run(&format!("-S -o out.ll {line}")).assert_fails(1, causes);
        assert_eq!(place.read("out.ll"), "precious");
    }
}

#[test]
fn a_batch_goes_on_after_a_failure_and_reports_the_rest() {
    let place = Place::new();
    place.write("with space.ll", FOLDABLE);
    place.write("list", "bad.ll \r\n\r\n\twith space.ll\r");
    let outcome =
        place.run("-passes=GCInvariantVerifier,instcombine -S good.ll @list --out-dir=out -j 3 --report=r.json");
    outcome.assert_fails(1, &["bad.ll", "1 of 3 inputs failed"]);
    assert!(place.read("out/good.ll").contains("ret i32 %x") && place.read("out/with space.ll").contains("ret i32 %x"));
    assert!(!place.0.path().join("out/bad.ll").exists());
    let report: serde_json::Value = serde_json::from_str(&place.read("r.json")).unwrap();
    let [verifier, combiner] = [0, 1].map(|index| &report["passes"][index]);
    assert_eq!((&verifier["julia_name"], &verifier["runs"]), (&"GCInvariantVerifier".into(), &2.into()));
    assert_eq!((&combiner["rust"], &combiner["changed"]), (&false.into(), &2.into()));
}

#[test]
fn an_archive_stays_one_and_is_the_same_on_any_number_of_threads() {
    let place = Place::new();
    let names = ["text_unopt#0.bc", "text_unopt#1.bc", "a_name_too_long_for_the_header.bc"];
    let mut archive = ar::GnuBuilder::new(Vec::new(), names.map(Vec::from).into());
    for name in names {
        let bitcode = place.run_with("", "1.12", FOLDABLE.replace("@f", &format!("@\"{name}\"")).as_bytes()).stdout;
        archive.append(&ar::Header::new(name.into(), bitcode.len() as u64), bitcode.as_slice()).unwrap();
    }
    let archive = archive.into_inner().unwrap();
    place.write("in.a", &archive);
    let optimised = place.run("-passes=julia in.a").stdout;
    assert_eq!(place.run("-passes=julia in.a -j 3").stdout, optimised);
    let text = place.run_with("-S", "1.12", &optimised).text();
    assert!(text.starts_with("!<arch>") && text.contains("text_unopt#1.ll") && text.matches("ret i32 %x").count() == 3);
    place.run_with("-S", "1.12", &archive[..archive.len() - 20]).assert_fails(1, &["damaged archive"]);
}

#[test]
fn llvm_s_instrumentation_knows_our_passes_by_both_names() {
    let place = Place::new();
    for (flag, expected) in [
        ("-print-before=AllocOpt", "IR Dump Before AllocOptPass on f"),
        ("--print-after=jl-alloc-opt,dce", "IR Dump After AllocOptPass on f"),
        ("-print-before=AfterCleanup", "IR Dump Before AfterCleanup"),
        ("-time-passes", "AllocOptPass"),
        ("-debug-pass-manager", "Running pass: AllocOptPass"),
        ("-summary -verify-each", "jl-alloc-opt"),
    ] {
        let outcome = place.run(&format!("-passes=julia -disable-output good.ll {flag}"));
        assert!(outcome.text().is_empty() && outcome.stderr.contains(expected), "{flag}: {}", outcome.stderr);
    }
}

#[test]
fn remarks_go_to_standard_error_or_a_file() {
    let place = Place::new();
    place.write("calls.ll", "define void @a() alwaysinline { ret void } define void @b() { call void @a()  ret void }");
    let outcome = place.run("-passes=julia -S calls.ll -pass-remarks=inline -pass-remarks-output=r.yaml");
    assert!(outcome.stderr.contains("'a' inlined into 'b'") && place.read("r.yaml").contains("--- !Passed"));
}

#[test]
fn questions_are_answered_without_input() {
    let place = Place::new();
    let ask = |line| place.run_with(line, "", b"").text();
    assert!(ask("-help").contains("--probe-julia") && ask("-version").starts_with("jlopt "));
    assert!(ask("--list-passes").contains("jl-lower-ptls (LowerPTLSPass)"));
    assert!(ask("--julia=1.12 --print-pipeline").contains("jl-late-lower-gc-frame"));
    assert!(ask("--julia=1.11 --print-pipeline --no-ports -passes=julia<level=3>").contains("CombineMulAdd"));
    assert_eq!(ask("--julia=1.12 -print-pipeline-passes -passes=AllocOpt,dce"), "function(AllocOpt,dce)\n");
}

#[test]
fn a_profile_gives_the_version_and_the_facts() {
    let place = Place::new();
    place.write("allocates.ll", ALLOCATES);
    let built_in = place.run("--print-runtime -mtriple=x86_64-linux-gnu --fact=task-ptls=1234").text();
    assert!(built_in.contains("\"task_ptls\": 1234"));
    place.write("p.json", built_in.replace("\"1.12\"", "\"1.13.1\"").replace("\"offset\": 360", "\"offset\": 4321"));
    let line = "--runtime=p.json -passes=FinalLowerGC -S allocates.ll";
    assert!(place.run_with(line, "", b"").text().contains("i32 4321, i32 16"));
    place.run(line).assert_fails(2, &["profile of Julia 1.13", "says 1.12"]);
    place.run("--runtime=good.ll").assert_fails(1, &["good.ll: not a valid runtime profile"]);
}

#[test]
fn defaults_reach_the_passes_inside_a_pipeline() {
    let place = Place::new();
    place.write("gep.ll", "define ptr addrspace(10) @f(ptr addrspace(10) %x) { %y = getelementptr i8, ptr addrspace(10) %x, i64 8  ret ptr addrspace(10) %y }");
    assert!(place.run("-passes=julia<level=0> -S gep.ll").text().contains("getelementptr"));
    place
        .run("-passes=julia<level=0> -S gep.ll --set=GCInvariantVerifier.strong=yes")
        .assert_fails(1, &["getelementptr"]);
}

#[test]
fn probing_what_is_not_julia_says_so() {
    let place = Place::new();
    place.run("--probe-julia=missing").assert_fails(1, &["cannot probe missing"]);
    let outcome = jlopt::run(["--probe-julia", env!("CARGO_BIN_EXE_jlopt")], &[][..], Vec::new(), Vec::new());
    assert!(outcome.unwrap_err().to_string().contains("did not answer as Julia does"));
}

#[test]
fn in_process_errors_are_typed_and_llvm_s_flags_last_one_call() {
    let run = |flags: &[&str], input: &str| {
        let mut output = Vec::new();
        jlopt::run(["--julia=1.12", "-S"].iter().chain(flags), input.as_bytes(), &mut output, Vec::new())
            .map(|()| String::from_utf8(output).unwrap())
    };
    let Err(jlopt::Error::Input { cause, .. }) = run(&["-passes=GCInvariantVerifier"], ILLEGAL_CAST) else { panic!() };
    assert_eq!(cause.kind(), juliair_core::ErrorKind::GcInvariant);
    for _ in 0..2 {
        assert!(run(&["-passes=forceattrs", "-force-attribute=f:cold"], FOLDABLE).unwrap().contains("cold"));
        assert!(!run(&["-passes=forceattrs"], FOLDABLE).unwrap().contains("cold"));
    }
}

#[test]
fn check_roots_judges_a_lowering_from_files() {
    let place = Place::new();
    fs::create_dir(place.0.path().join("before")).unwrap();
    let module = "declare ptr @julia.get_pgcstack()
        declare ptr addrspace(10) @make()
        define ptr addrspace(10) @f() {
          call ptr @julia.get_pgcstack()
          %first = call ptr addrspace(10) @make()
          %second = call ptr addrspace(10) @make()
          ret ptr addrspace(10) %first
        }";
    for name in ["before/sound.ll", "before/unsound.ll", "unsound.ll"] {
        place.write(name, module);
    }
    assert_eq!(place.run("-passes=function(LateLowerGCFrame<check>) before/sound.ll -S -o sound.ll").status, Some(0));

    let sound = place.run("--check-roots=before/sound.ll sound.ll");
    assert_eq!((sound.status, &sound.stdout[..]), (Some(0), &b"the root checker accepts 1 of 1 functions\n"[..]));

    let both = place.run("--check-roots=before sound.ll unsound.ll --report=report.json");
    assert_eq!(both.status, Some(1));
    for part in ["unsound.ll: in function `f`", "%first = call", "%second = call", "ret ptr", "rejects 1 of 2"] {
        assert!(both.stderr.contains(part), "{}", both.stderr);
    }
    let report: serde_json::Value = serde_json::from_str(&place.read("report.json")).unwrap();
    assert_eq!((&report["functions"], &report["rejected"][0]["input"]), (&2.into(), &"unsound.ll".into()));

    assert_eq!(place.run("--check-roots=missing.ll sound.ll").status, Some(1));
    assert_eq!(place.run("--check-roots=before/sound.ll sound.ll unsound.ll").status, Some(2));
    assert_eq!(place.run("--check-roots=before/sound.ll -passes=dce sound.ll").status, Some(2));
}

#[test]
fn a_type_prints_as_its_llvm_type_and_then_its_layout() {
    let place = Place::new();
    let text = place.run("--print-type=Tuple{Int8,Float64}").text();
    assert!(text.starts_with("{ i8, double }\nTuple{Int8, Float64}: size 16, alignment 8\noffset"), "{text}");
    assert!(place.run("-print-type Real").text().starts_with("ptr addrspace(10)\n`Real` is abstract"));
    assert!(place.run("--print-type=Tuple{Int8,Int} -mtriple=i686-linux-gnu").text().starts_with("{ i8, i32 }\n"));
    place.run("--print-type=Tuple{Int8,Flaot64}").assert_fails(1, &["column 12", "`Flaot64`"]);
    place.run("--print-type=NTuple{1000000000,Int}").assert_fails(1, &["too large"]);
}

#[test]
fn types_come_from_source_and_descriptions() {
    let place = Place::new();
    let description = r#"{"format": "juliair-types", "version": 1, "julia": "1.12.5", "target": "x86_64-linux-gnu",
        "definitions": [{"module": "Kinds", "name": "Kind", "kind": "primitive", "bits": 16}]}"#;
    place.write("kinds.json", description);
    place.write("node.jl", "struct Node\r\n  kind::Kind\r\n  value::Float32\r\nend\r\n");
    let line = "--print-type=Node --types=node.jl --types=kinds.json";
    assert!(place.run(line).text().starts_with("{ i16, float }\n"));
    place.run_with(line, "1.10", b"").assert_fails(2, &["kinds.json describes Julia 1.12"]);
    place.run("--print-type=Node --types=node.jl").assert_fails(1, &["node.jl: line 2, column 9", "`Kind`"]);
    place.write("sides.jl", "f(x) = x[end]'\n@enum Side::UInt8 left\nif f([1]) > 0; const Handle = Int; end\n");
    assert!(place.run("--print-type=Side --types=sides.jl").text().starts_with("i8\n"));
    place.run("--print-type=Handle --types=sides.jl").assert_fails(1, &["sides.jl: line 3", "`if`"]);
    assert!(place.run("--print-export-script").text().contains("module TypeExport"));
}

#[test]
fn code_llvm_output_without_address_spaces_is_refused() {
    let place = Place::new();
    place.write(
        "stripped.ll",
        r#"target datalayout = "e-ni:10:11:12:13"
        declare ptr @julia.get_pgcstack()
        define ptr @jfptr_f_1(ptr %function, ptr %arguments, i32 %count) {
          %stack = call ptr @julia.get_pgcstack()
          ret ptr %function
        }"#,
    );
    place.run("-passes=julia -S stripped.ll").assert_fails(1, &["jfptr_f_1", "raw=true"]);
}

#[test]
fn a_cpu_without_64_bits_fails_its_input_alone() {
    let place = Place::new();
    for attribute in [r#""target-cpu"="pentium4""#, r#""target-cpu"="unheard-of""#, r#""target-features"="-64bit""#] {
        place.write(
            "cpu.ll",
            format!("target triple = \"x86_64-linux-gnu\"\ndefine void @old() {attribute} {{ ret void }}"),
        );
        place.run("-passes=julia -S cpu.ll good.ll --out-dir=out").assert_fails(1, &["cpu.ll", "`old`", "1 of 2"]);
    }
    assert!(place.read("out/good.ll").contains("ret i32 %x"));
    place.run("-mtriple=x86_64-linux-gnu -mcpu=i386 -S good.ll").assert_fails(2, &["i386"]);
}

#[test]
fn a_report_that_fails_leaves_the_output_untouched() {
    let place = Place::new();
    place.write("out.ll", "old");
    for flag in ["--dot-roots=absent", "--report=absent/report.json"] {
        place.run(&format!("-passes=julia -S good.ll -o out.ll {flag}")).assert_fails(1, &["absent"]);
        assert_eq!(place.read("out.ll"), "old");
    }
    assert!(place.run("-passes=julia -S good.ll -o out.ll --report=-").text().contains("\"passes\""));
    assert!(place.read("out.ll").contains("ret i32 %x"));
}

#[test]
fn a_function_that_only_the_lowered_module_has_is_not_passed_over() {
    let place = Place::new();
    place.write("empty.ll", "");
    let outcome = place.run("--check-roots=empty.ll good.ll");
    assert_eq!(outcome.status, Some(1));
    assert!(outcome.stderr.contains("the module before lowering does not define"), "{}", outcome.stderr);
}
