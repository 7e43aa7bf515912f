//! The shared library as its users meet it: loaded by `opt`, and linked into C programs.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use juliair_core::dialect::Profile;

const LLVM_LIBDIR: &str = env!("LLVM_LIBDIR");

/// Passes an object across a call, so lowering must give it a frame.
const NEEDS_FRAME: &str = r#"
    target triple = "x86_64-unknown-linux-gnu"
    declare ptr @julia.get_pgcstack()
    declare ptr addrspace(10) @make()
    declare void @collect(double)
    define ptr addrspace(10) @keep(double %x, i1 %again) {
    entry:
      %stack = call ptr @julia.get_pgcstack()
      %object = call ptr addrspace(10) @make()
      br label %loop
    loop:
      %total = phi double [ 0.0, %entry ], [ %next, %loop ]
      %next = fadd double %total, %x
      br i1 %again, label %loop, label %done, !llvm.loop !0
    done:
      call void @collect(double %next)
      ret ptr addrspace(10) %object
    }
    !0 = distinct !{!0, !"julia.simdloop"}"#;

const BREAKS_INVARIANT: &str = "
    define ptr @leak(ptr addrspace(10) %object) {
      %derived = addrspacecast ptr addrspace(10) %object to ptr addrspace(12)
      %raw = addrspacecast ptr addrspace(12) %derived to ptr
      ret ptr %raw
    }";

/// Julia 1.10 has no `julia.gc_loaded`.
const OF_LATER_JULIA: &str = "
    declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
    define i8 @first(ptr addrspace(10) %memory, ptr %data) {
      %loaded = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
      %byte = load i8, ptr addrspace(13) %loaded
      ret i8 %byte
    }";

/// Cargo puts the library beside the tests.
fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libjuliair.so")
}

/// The program's output, or its complaint if it exits with status 1.
fn run(command: &mut Command, input: &str) -> Result<String, String> {
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.unwrap_or_else(|error| panic!("{command:?}: {error}; run `cargo xtask install`"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [printed, complaint] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    match output.status.code() {
        Some(0) => Ok(printed + &complaint),
        Some(1) => Err(complaint),
        _ => panic!("{command:?} ended with {}: {complaint}", output.status),
    }
}

fn opt(passes: &str) -> Command {
    opt_with(&library(), passes)
}

fn opt_with(plugin: &Path, passes: &str) -> Command {
    let mut opt = Command::new(Path::new(LLVM_LIBDIR).join("../bin/opt"));
    opt.env("JLOPT_JULIA", "1.12").env_remove("JULIAIR_RUNTIME").env_remove("JULIAIR_PASSES");
    opt.env_remove("JULIAIR_COLLECTOR");
    opt.arg("-load-pass-plugin").arg(plugin).args(["-S", "-passes", passes]);
    opt
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in\n{text}");
}

#[test]
fn opt_runs_passes_of_every_level_among_its_own() {
    let nested = "function(loop-mssa(jl-lower-simdloop),instsimplify,LateLowerGCFrame),jl-remove-ni";
    for passes in [nested, "jl-lower-simdloop,instsimplify,jl-late-lower-gc-frame,jl-remove-ni"] {
        assert_has(&run(&mut opt(passes), NEEDS_FRAME).unwrap(), &["fadd reassoc", "@julia.new_gc_frame"]);
    }
}

#[test]
fn opt_runs_the_whole_pipeline_and_its_instrumentation_sees_the_passes() {
    let printed = run(opt("julia<level=2>").arg("-print-after=jl-late-lower-gc-frame"), NEEDS_FRAME).unwrap();
    let (result, dump) = printed.split_once("IR Dump After LateLowerGC").unwrap();
    assert!(result.contains("alloca [3 x ptr]") && !result.contains("call ptr @julia."), "{result}");
    assert_has(dump, &["call ptr @julia.new_gc_frame"]);
}

#[test]
fn default_pipelines_start_with_the_passes_of_the_environment() {
    let lowered = run(opt("default<O1>").env("JULIAIR_PASSES", "julia<level=1>"), NEEDS_FRAME).unwrap();
    assert_has(&lowered, &["alloca [3 x ptr]"]);
    assert_has(&run(opt("default<O1>").env_remove("JLOPT_JULIA"), NEEDS_FRAME).unwrap(), &["@julia.get_pgcstack()"]);
    let complaint = run(opt("default<O0>").env("JULIAIR_PASSES", "jl-remove-ni,nonsense"), NEEDS_FRAME).unwrap_err();
    assert_has(&complaint, &["nonsense"]);
}

#[test]
fn module_passes_in_opt_see_to_the_data_layout() {
    let wide = "target datalayout = \"e-i64:64\"  @wide = global { i8, i128 } zeroinitializer";
    assert_has(&run(&mut opt("jl-remove-ni"), wide).unwrap(), &["<{ i8, [7 x i8], i128 }>"]);
    let narrow = format!("target datalayout = \"e-p10:8:8\" {NEEDS_FRAME}");
    assert_has(&run(&mut opt("julia<level=0>"), &narrow).unwrap(), &["i8 0, i64 24,"]);
    assert_has(&run(&mut opt("function(LateLowerGCFrame)"), &narrow).unwrap_err(), &["unlike pointers", "p10:8:8"]);
}

#[test]
fn opt_fails_when_a_pass_does() {
    let complaint = run(&mut opt("jl-gc-invariant-verifier"), BREAKS_INVARIANT).unwrap_err();
    assert_has(&complaint, &["error: jl-gc-invariant-verifier: in function `leak`", "%raw = addrspacecast"]);
}

#[test]
fn opt_explains_mistakes_in_the_pipeline_and_the_environment() {
    let complaint = |command: &mut Command| run(command, NEEDS_FRAME).unwrap_err();
    assert_has(&complaint(&mut opt("function(jl-alloc-opt<nonsense>)")), &["there is no option `nonsense`"]);
    assert_has(&complaint(&mut opt("function(jl-remove-ni)")), &["is a module pass"]);
    assert_has(&complaint(opt("jl-remove-ni").env_remove("JLOPT_JULIA")), &["set JLOPT_JULIA"]);
    assert_has(&complaint(opt("jl-remove-ni").env("JULIAIR_RUNTIME", "missing.json")), &["missing.json"]);
}

#[test]
fn opt_takes_the_dialect_from_a_profile() {
    let profile = tempfile::NamedTempFile::new().unwrap();
    fs::write(&profile, Profile::default().to_json("1.10.4")).unwrap();
    let adding = "define half @f(half %x) { %y = fadd half %x, %x  ret half %y }";
    let mut demote = opt("jl-demote-float16");
    assert_has(&run(demote.env("JULIAIR_RUNTIME", profile.path()), adding).unwrap_err(), &["JLOPT_JULIA says 1.12"]);
    assert_has(&run(demote.env_remove("JLOPT_JULIA"), adding).unwrap(), &["fadd float"]);
}

#[test]
fn opt_refuses_another_version_s_ir_unless_told_not_to() {
    let mut command = opt("jl-alloc-opt");
    run(command.env_remove("JULIAIR_DISABLE_DIALECT_CHECK"), OF_LATER_JULIA).unwrap();
    let complaint = run(command.env("JLOPT_JULIA", "1.10"), OF_LATER_JULIA).unwrap_err();
    assert_has(&complaint, &["not of the dialect of Julia 1.10"]);
    run(command.env("JULIAIR_DISABLE_DIALECT_CHECK", "1"), OF_LATER_JULIA).unwrap();
}

#[test]
fn the_c_api_refuses_another_version_s_ir_unless_told_not_to() {
    let dir = tempfile::tempdir().unwrap();
    let printed = run(&mut Command::new(compile("tests/dialect.c", dir.path())), OF_LATER_JULIA).unwrap();
    assert_eq!(printed, "WrongDialect\nWrongDialect\naccepted\n");
}

/// Compiles a C program against the header, and links it to the library.
fn compile(source: &str, into: &Path) -> PathBuf {
    compile_with(source, &[], into)
}

fn compile_with(source: &str, flags: &[&str], into: &Path) -> PathBuf {
    let (package, program) = (Path::new(env!("CARGO_MANIFEST_DIR")), into.join("program"));
    let mut cc = Command::new(env::var_os("CC").unwrap_or_else(|| "cc".into()));
    cc.env_remove("LD_LIBRARY_PATH").args(["-std=c11", "-Wall", "-Werror", "-Wno-deprecated-declarations"]);
    cc.arg("-I").arg(package.join("include")).arg("-isystem").arg(Path::new(LLVM_LIBDIR).join("../include"));
    cc.args(flags)
        .arg(package.join(source))
        .arg(library())
        .arg(format!("-L{LLVM_LIBDIR}"))
        .arg(format!("-Wl,-rpath,{LLVM_LIBDIR}"));
    run(cc.arg(format!("-lLLVM-{}", juliair_core::ir::llvm_major_version())).arg("-o").arg(&program), "").unwrap();
    program
}

#[test]
fn a_pass_builder_takes_the_passes_of_a_runtime_that_is_given_in_code() {
    let dir = tempfile::tempdir().unwrap();
    let plugin = compile_with("tests/register.c", &["-shared", "-fPIC"], dir.path());
    let run_passes = |passes, input| run(&mut opt_with(&plugin, passes), input);
    let lowered = run_passes("function(instsimplify,jl-late-lower-gc-frame),jl-remove-ni", NEEDS_FRAME).unwrap();
    assert_has(&lowered, &["@julia.new_gc_frame"]);
    assert_has(&run_passes("jl-alloc-opt", OF_LATER_JULIA).unwrap_err(), &["not of the dialect of Julia 1.10"]);
    assert_has(&run_passes("jl-gc-invariant-verifier", BREAKS_INVARIANT).unwrap_err(), &["in function `leak`"]);
}

#[test]
fn the_c_example_lowers_a_module_and_reports_errors() {
    let dir = tempfile::tempdir().unwrap();
    let program = compile("examples/lower.c", dir.path());
    let lower = |version, passes, input| run(Command::new(&program).args([version, passes]), input);
    assert_has(&lower("1.12", "julia<level=2>", NEEDS_FRAME).unwrap(), &["alloca [3 x ptr]"]);
    assert_has(&lower("1.12", "jl-gc-invariant-verifier", BREAKS_INVARIANT).unwrap_err(), &["GcInvariant: ", "`leak`"]);
    assert_has(&lower("1.12", "nonsense", NEEDS_FRAME).unwrap_err(), &["Pipeline: ", "nonsense"]);
    assert_has(&lower("0.7", "verify", NEEDS_FRAME).unwrap_err(), &["Option: ", "0.7"]);
}

#[test]
fn the_c_api_uses_its_arguments_and_refuses_bad_ones() {
    let dir = tempfile::tempdir().unwrap();
    let profile = Profile::default().to_json("1.12.5");
    let printed = run(Command::new(compile("tests/arguments.c", dir.path())).arg(profile), NEEDS_FRAME).unwrap();
    let expected = [
        "Argument: `julia_version` is null",
        "Argument: `out` is null",
        "Argument: `runtime` is null",
        "Argument: `module` is null",
        "Argument: `pass_builder` is null",
        "Argument: `passes` is not UTF-8",
        "Option: there is no fact `nonsense`",
        "`eight`",
        "ptr %thread_ptr, i64 -72",
    ];
    assert_has(&printed, &expected);
}

/// The file of the collector of `docs/custom-ir.md`, and that page's module.
fn custom_example(into: &Path) -> (PathBuf, String) {
    let page = include_str!("../../../docs/custom-ir.md").replace("\r\n", "\n");
    let block = |language| page.split("```").find_map(|block| block.strip_prefix(language)).unwrap();
    let collector = into.join("gc.json");
    fs::write(&collector, block("json\n")).unwrap();
    (collector, block("llvm\n").to_owned())
}

#[test]
fn opt_lowers_for_a_collector() {
    let dir = tempfile::tempdir().unwrap();
    let (collector, tree) = custom_example(dir.path());
    let mut command = opt("jl-lower-gc<check>");
    assert_has(&run(&mut command, NEEDS_FRAME).unwrap_err(), &["the runtime is Julia's", "JULIAIR_COLLECTOR"]);
    assert_has(&run(command.env("JULIAIR_COLLECTOR", &collector), &tree).unwrap_err(), &["JLOPT_JULIA is set too"]);
    let lowered = run(command.env_remove("JLOPT_JULIA"), &tree).unwrap();
    assert_has(&lowered, &["store ptr %gcframe", "call ptr @allocate(", "call void @log_store("]);
    assert!(!lowered.contains("@julia."), "{lowered}");
    fs::write(&collector, r#"{"format": 2}"#).unwrap();
    assert_has(&run(&mut command, &tree).unwrap_err(), &["gc.json", "format 2"]);
}

#[test]
fn a_c_program_lowers_for_its_own_collector_and_runs_the_result() {
    let dir = tempfile::tempdir().unwrap();
    let (program, (collector, tree)) = (compile("examples/own_collector.c", dir.path()), custom_example(dir.path()));
    let lower_and_run = |passes, input: &str| run(Command::new(&program).arg(&collector).arg(passes), input);
    let whole = "depth 9: 511 nodes, 1022 stores, 0 other objects\n\
                 depth 8: 255 nodes, 510 stores, 0 other objects\n\
                 depth 7: 127 nodes, 254 stores, 0 other objects\n";
    for passes in ["jl-lower-gc<unoptimized;check>", "jl-lower-gc<check>,default<O2>"] {
        assert_eq!(lower_and_run(passes, &tree).unwrap(), whole, "{passes}");
    }
    // The collector notices a missing root. Without `jl-prepare-gc`, nothing refuses the lie that causes it.
    let lying = tree.replace("i64 %below)", r#"i64 %below) "gc-leaf-function""#);
    let passes =
        "jl-expand-runtime,jl-late-lower-gc-frame,jl-final-lower-gc,jl-lower-thread-state,jl-remove-addrspaces";
    let rootless = lower_and_run(passes, &lying).unwrap_or_else(|complaint| complaint);
    assert!(rootless.starts_with("depth 9: ") && !rootless.contains("511 nodes"), "{rootless}");

    fs::write(&collector, r#"{"format": 1, "allocator": "allocate"}"#).unwrap();
    assert_has(&lower_and_run("jl-lower-gc", &tree).unwrap_err(), &["Option: ", "`thread_state`"]);
}
