//! `--collector`, on the example of `docs/custom-ir.md`.

use juliair_core::inkwell::context::Context;
use juliair_core::{Runtime, parse_module};
use juliair_gc::{Collector, LowerGc};

use crate::{Outcome, Place};

fn blocks(language: &str) -> Vec<String> {
    let page = include_str!("../../../../docs/custom-ir.md").replace("\r\n", "\n");
    page.split("```").filter_map(|block| block.strip_prefix(language)).map(str::to_owned).collect()
}

fn example() -> Place {
    let place = Place::new();
    place.write("gc.json", &blocks("json\n")[0]);
    place.write("tree.ll", &blocks("llvm\n")[0]);
    place
}

fn run(place: &Place, line: &str) -> Outcome {
    place.run_with(&format!("--collector=gc.json {line}"), "", b"")
}

#[test]
fn the_commands_of_the_page_do_what_it_says() {
    let place = example();
    let commands = blocks("sh\n").concat().replace('\'', "");
    let printed = commands.lines().map(|line| place.run_with(line.strip_prefix("jlopt ").unwrap(), "", b"").text());
    let printed: String = printed.collect();
    assert!(printed.starts_with("roots of @tree\n") && printed.contains("    keep %left\n"), "{printed}");
    assert!(printed.ends_with("accepts 1 of 1 functions\n"), "{printed}");

    let lowered = run(&place, "-S tree.bc").text();
    assert!(lowered.contains("@allocate(ptr") && lowered.contains("@log_store(ptr"), "{lowered}");
    assert!(!lowered.contains("@julia.") && !lowered.contains("addrspace"), "{lowered}");

    let after = place.read("after.ll");
    let roots_left = |line: &&str| line.contains("store ptr addrspace(10) %left, ptr %");
    place.write("wrong.ll", after.lines().filter(|line| !roots_left(line)).collect::<Vec<_>>().join("\n"));
    run(&place, "--check-roots=before.ll wrong.ll").assert_fails(1, &["not rooted", "%left = call"]);
}

#[test]
fn preparation_gives_the_intrinsics_the_attributes_of_the_page() {
    let caller = r#"define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %x) {
        call RESULT ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
        %slot = addrspacecast ptr addrspace(10) %x to ptr addrspace(11)
        call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
            @julia.field_write_barrier.p11(ptr addrspace(10) %x, ptr addrspace(11) %slot, ptr addrspace(10) %x)
        call void @julia.safepoint(ptr null)
        call ptr @julia.typeof(ptr addrspace(10) %x)
        call ptr @julia.get_pgcstack()
        call ptr @julia.pointer_from_objref(ptr addrspace(11) %slot)
        %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %x)
        call void @llvm.julia.gc_preserve_end(token %region)
        ret void
    }"#;
    let (place, documented) = (example(), &blocks("llvm\n")[1]);
    let print = |passes: &str, declarations: &str, result: &str| {
        place.write(
            "in.ll",
            format!("target datalayout = \"ni:10:11:12:13\"\n{declarations}{}", caller.replace("RESULT", result)),
        );
        run(&place, &format!("-S -passes={passes} in.ll")).text()
    };
    let misdeclared = documented.replace("nonnull align 8", "noalias").replace("nounwind", "cold");
    assert_eq!(print("jl-prepare-gc", &misdeclared, "noalias"), print("verify", documented, ""));
}

#[test]
fn the_text_lowers_as_the_rust_type_does() {
    let place = example();
    let runtime = Runtime::custom(Collector::from_json(&place.read("gc.json")).unwrap()).unwrap();
    let (plain, unoptimized) = (LowerGc::default(), LowerGc::default().unoptimized());
    for (options, lowering, is_checked) in [
        ("", plain, false),
        ("<check>", plain.checked(), true),
        ("<unoptimized>", unoptimized, false),
        ("<unoptimized;check>", unoptimized.checked(), true),
    ] {
        let context = Context::create();
        let module = parse_module(&context, place.read("tree.ll"), "tree.ll").unwrap();
        lowering.run(&runtime, &module).unwrap();
        let outcome = run(&place, &format!("-S --summary -passes=jl-lower-gc{options} tree.ll"));
        assert_eq!(outcome.text(), module.to_string(), "{options}");
        assert_eq!(["barriers checked", "functions checked"].map(|it| outcome.stderr.contains(it)), [is_checked; 2]);
    }
}

#[test]
fn it_answers_questions_for_the_collector() {
    let place = example();
    assert!(run(&place, "--print-pipeline").text().starts_with("jl-prepare-gc,"));
    assert!(run(&place, "--print-runtime").text().contains("\"frame_chain\": 0"));
    assert!(run(&place, "--dot-roots=tree tree.ll").text().contains("safepoint: allocate"));
    let listed = run(&place, "--list-passes").text();
    for name in ["jl-lower-gc:", "[no-]unoptimized", "jl-prepare-gc:", "jl-expand-runtime:", "jl-lower-thread-state:"] {
        assert!(listed.contains(name), "{name}");
    }
}

#[test]
fn a_collector_and_julia_exclude_each_other() {
    let place = example();
    for flag in ["--julia=1.12", "--runtime=gc.json"] {
        run(&place, &format!("{flag} -S tree.ll")).assert_fails(2, &["leave out --julia and --runtime"]);
    }
    place.run("--collector=gc.json -S tree.ll").assert_fails(2, &["unset JLOPT_JULIA"]);
    for flag in ["--gc-barrier=stock", "--fact=task-ptls=8", "--explain", "--deny-allocations=tree"] {
        run(&place, &format!("{flag} -S tree.ll")).assert_fails(2, &["cannot be used with"]);
    }
    run(&place, "-S -passes=julia tree.ll").assert_fails(2, &["jl-lower-gc"]);
    run(&place, "-S -passes=jl-lower-gc<gc-barrier=stock> tree.ll").assert_fails(2, &["takes no policy"]);
    run(&place, "-S -passes=jl-late-lower-gc-frame,jl-final-lower-gc tree.ll").assert_fails(1, &["jl-expand-runtime"]);
    for pass in ["jl-lower-gc", "jl-prepare-gc", "jl-expand-runtime", "jl-lower-thread-state"] {
        place.run(&format!("-S -passes={pass} tree.ll")).assert_fails(2, &[pass, "--collector=FILE"]);
    }
}

#[test]
fn the_collector_s_file_is_checked_and_kept() {
    let place = example();
    run(&place, "tree.ll -o gc.json").assert_fails(2, &["would overwrite the collector"]);
    place.write("gc.json", place.read("gc.json").replace("barrier", "barier"));
    run(&place, "-S tree.ll").assert_fails(1, &["gc.json", "unknown field `barier`"]);
    place.run_with("--collector=absent.json -S tree.ll", "", b"").assert_fails(1, &["cannot read the collector"]);
}

#[test]
fn a_pass_that_runs_without_preparation_refuses_what_it_cannot_lower() {
    let place = example();
    let (expand, thread) = ("jl-expand-runtime", "jl-lower-thread-state");
    for (pass, declaration, call, cause) in [
        (expand, "ptr @julia.gc_alloc_obj()", "ptr @julia.gc_alloc_obj()", "wrong types"),
        (expand, "void @julia.write_barrier(ptr, ptr)", "void @julia.write_barrier(ptr %t, ptr %t)", "name the slot"),
        (
            expand,
            "void @julia.field_write_barrier.p11(ptr, ptr)",
            "void @julia.field_write_barrier.p11(ptr %t, ptr %t)",
            "a slot without a child",
        ),
        (expand, "void @juliair.object_at()", "void @juliair.object_at()", "juliair's own"),
        (expand, "void @juliair.copy_word(i8)", "void @juliair.copy_word(i8 0)", "juliair's own"),
        (thread, "i8 @julia.get_pgcstack()", "i8 @julia.get_pgcstack()", "wrong types"),
        (thread, "ptr @julia.get_pgcstack()", "void @f(ptr @julia.get_pgcstack)", "is used as a value"),
    ] {
        let function = format!("define void @f(ptr \"gc-thread\" %t) {{ call {call}  ret void }}");
        place.write("in.ll", format!("declare {declaration}\n{function}"));
        run(&place, &format!("-S -passes={pass} in.ll")).assert_fails(1, &[pass, "function `f`", cause]);
    }
}

#[test]
fn saved_summaries_spare_another_module_its_roots_until_they_are_stale() {
    let place = example();
    let library = "define void @tick(ptr %counter) {\n  store i64 1, ptr %counter\n  ret void\n}\n";
    let program = "declare void @tick(ptr)
        define ptr addrspace(10) @f(ptr \"gc-thread\" %thread, ptr %place) {
          %object = load ptr addrspace(10), ptr %place
          call void @tick(ptr %place)
          ret ptr addrspace(10) %object
        }";
    place.write("library.ll", library);
    place.write("program.ll", program);
    run(&place, "-passes=jl-lower-gc library.ll -o library.bc --save-summaries=saved.json").text();
    let lower = |flags: &str| run(&place, &format!("-passes=jl-lower-gc<check> -S {flags}"));
    assert!(lower("program.ll").text().contains("= alloca"));
    assert!(!lower("program.ll --summaries=saved.json").text().contains("= alloca"));

    place.write("lowered.ll", lower("program.ll --summaries=saved.json").text());
    assert!(!lower("lowered.ll").text().contains("= alloca"), "a lowered function may be lowered again");

    place.write("library.ll", library.replace("store i64 1, ptr %counter", "call void %counter()"));
    lower("library.ll --summaries=saved.json").assert_fails(1, &["`tick`", "says that it never collects"]);
    lower("program.ll --summaries=gc.json").assert_fails(1, &["gc.json", "not a file of summaries"]);
}
