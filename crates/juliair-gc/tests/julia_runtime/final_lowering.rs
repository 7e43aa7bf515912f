use juliair_core::dialect::{PoolClass, Profile};
use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{ErrorKind, FinalLowerGc, PassManager, Runtime};

use crate::{assert_in_order, run};

const PASS: &str = "jl-final-lower-gc";
const FRAMES: &str = "
    declare ptr @julia.get_pgcstack()
    declare ptr @julia.new_gc_frame(i32)
    declare void @julia.push_gc_frame(ptr, i32)
    declare ptr @julia.get_gc_frame_slot(ptr, i32)
    declare void @julia.pop_gc_frame(ptr)
";

fn frame(result_attributes: &str) -> String {
    format!(
        "{FRAMES} define void @f(ptr addrspace(10) %object) {{
          %stack = call ptr @julia.get_pgcstack()
          %frame = call {result_attributes} ptr @julia.new_gc_frame(i32 3)
          call void @julia.push_gc_frame(ptr %frame, i32 3)
          %slot = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 2)
          store ptr addrspace(10) %object, ptr %slot
          call void @julia.pop_gc_frame(ptr %frame)
          ret void
        }}"
    )
}

fn allocation(size: &str, suffix: &str) -> String {
    format!(
        "declare ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64)
        define ptr addrspace(10) @f(ptr %thread, i64 %size) {{
          %object = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 {size}, i64 7) {suffix}
          ret ptr addrspace(10) %object
        }}"
    )
}

#[test]
fn a_frame_is_cleared_linked_and_unlinked() {
    let expected = [
        "%frame = alloca ptr addrspace(10), i32 5, align 16",
        "%frame, i8 0, i64 40, i1 true)",
        "store i64 12, ptr %frame.nroots",
        "store ptr %task.gcstack, ptr %frame.prev",
        "store ptr %frame, ptr %stack",
        "%slot = getelementptr inbounds ptr addrspace(10), ptr %frame, i32 4",
        "store ptr addrspace(10) %frame.prev1, ptr %stack",
    ];
    assert_in_order(&run("1.12", PASS, &frame("")).unwrap(), &expected);
    assert_in_order(&run("1.14", PASS, &frame("")).unwrap(), &["i64 40, i1 false), !tbaa"]);
}

#[test]
fn a_frame_has_the_alignment_that_its_call_asks_for() {
    assert_in_order(&run("1.10", PASS, &frame("align 64")).unwrap(), &["i32 5, align 64", "align 64 %frame"]);
    assert_in_order(&run("1.12", PASS, &frame("align 8")).unwrap(), &["i32 5, align 16"]);
}

#[test]
fn a_frame_has_the_words_of_its_target() {
    let output = run("1.12", PASS, &format!("target datalayout = \"p:32:32\" {}", frame(""))).unwrap();
    assert_in_order(&output, &["i64 20, i1 true", "store i32 12, ptr %frame.nroots, align 4"]);
}

#[test]
fn a_frame_has_whole_words_where_the_layout_makes_references_narrow() {
    let source = "
        target datalayout = \"e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20\"
        target triple = \"wasm32-unknown-unknown\"
        declare ptr addrspace(10) @make()
        declare void @fill(ptr)
        define ptr addrspace(10) @f(ptr \"gcstack\" %chain) {
          %roots = alloca [2 x ptr addrspace(10)]
          %kept = call ptr addrspace(10) @make()
          %second = getelementptr ptr addrspace(10), ptr %roots, i32 1
          store ptr addrspace(10) %kept, ptr %second
          call void @fill(ptr %roots)
          ret ptr addrspace(10) %kept
        }";
    let passes = "jl-remove-ni,function(jl-late-lower-gc-frame<check>,jl-final-lower-gc),jl-remove-addrspaces";
    let expected = ["alloca ptr, i32 5", "i8 0, i64 20,", "store i32 12, ptr %frame.nroots, align 4"];
    assert_in_order(&run("1.15", passes, source).unwrap(), &expected);
}

#[test]
fn a_frame_that_is_made_in_a_loop_does_not_grow_the_stack() {
    let source = "define void @f() {
        entry:
          br label %loop
        loop:
          %frame = call ptr @julia.new_gc_frame(i32 1)
          br label %loop
        }";
    assert_in_order(&run("1.12", PASS, &format!("{FRAMES}{source}")).unwrap(), &["= alloca", "loop:", "@llvm.memset"]);
}

#[test]
fn a_marked_parameter_is_the_gc_stack_from_1_13() {
    let source = format!(
        "{FRAMES} define void @f(ptr \"gcstack\" %given) {{
          %frame = call ptr @julia.new_gc_frame(i32 1)
          call void @julia.push_gc_frame(ptr %frame, i32 1)
          %later = call ptr @julia.get_pgcstack()
          ret void
        }}"
    );
    assert_in_order(&run("1.13", PASS, &source).unwrap(), &["store ptr %frame, ptr %given"]);
    assert_eq!(run("1.12", PASS, &source).unwrap_err().kind(), ErrorKind::Intrinsic);
}

#[test]
fn only_a_size_that_counts_the_tag_is_an_allocsize() {
    let attributes = |julia, size| {
        let output = run(julia, PASS, &allocation(size, "")).unwrap();
        output.lines().filter(|line| line.starts_with("attributes")).collect::<String>()
    };
    assert!(attributes("1.12", "9").contains("allocsize"));
    assert!(!attributes("1.12", "%size").contains("allocsize"));
    let without_tag = run("1.15", "jl-final-lower-gc<object-sizes>", &allocation("9", "")).unwrap();
    assert!(!without_tag.contains("allocsize"));
}

#[test]
fn each_dialect_calls_its_own_allocators() {
    let cases = [
        (
            "1.11",
            "9",
            "dereferenceable(9) ptr addrspace(10) @ijl_gc_pool_alloc_instrumented(ptr %thread, i32 200, i32 32, i64 7)",
        ),
        ("1.11", "25", "@ijl_gc_big_alloc_instrumented(ptr %thread, i64 33, i64 7)"),
        ("1.12", "0", "align 8 ptr addrspace(10) @ijl_gc_small_alloc(ptr %thread, i32 100, i32 16, i64 7)"),
        ("1.12", "24", "@ijl_gc_small_alloc(ptr %thread, i32 200, i32 32, i64 7)"),
        ("1.12", "25", "dereferenceable(25) ptr addrspace(10) @ijl_gc_big_alloc(ptr %thread, i64 33, i64 7)"),
        ("1.12", "%size", "@ijl_gc_alloc_typed(ptr %thread, i64 %size, i64 7)"),
        ("1.12", "-1", "@ijl_gc_alloc_typed(ptr %thread, i64 -1, i64 7)"),
        ("1.15", "9", "@ijl_gc_small_alloc(ptr %thread, i32 200, i32 32, i64 7)"),
        ("1.15", "4", "@ijl_gc_small_alloc(ptr %thread, i32 100, i32 16, i64 7)"),
        ("1.15", "25", "@ijl_gc_big_alloc(ptr %thread, i64 33, i64 7)"),
    ];
    for (julia, size, call) in cases {
        assert_in_order(&run(julia, PASS, &allocation(size, "")).unwrap(), &[call]);
    }
    let untagged = allocation("8", "").replace(", i64 7", "").replace("i64, i64)", "i64)");
    assert_in_order(
        &run("1.10", PASS, &untagged).unwrap(),
        &["dereferenceable(16) ptr addrspace(10) @ijl_gc_pool_alloc(ptr %thread, i32 100, i32 16)"],
    );
}

#[test]
fn a_fork_that_adds_the_tag_itself_still_gets_the_stride_of_the_pool() {
    let lower = |size| run("1.15", "jl-final-lower-gc<object-sizes>", &allocation(size, "")).unwrap();
    assert_in_order(&lower("9"), &["i32 200, i32 24, i64 7)"]);
    assert_in_order(&lower("25"), &["@ijl_gc_big_alloc(ptr %thread, i64 25, i64 7)"]);
}

#[test]
fn a_pool_whose_objects_would_overlap_is_refused() {
    // The profile is that of a 32-bit Julia, and the module has words of 8 bytes.
    let runtime =
        Runtime::julia("1.12").unwrap().with_profile(Profile::default().with_pools([PoolClass::new(12, 0, 16)]));
    let context = Context::create();
    let lower = |size| {
        let module = parse_module(&context, allocation(size, ""), "test").unwrap();
        PassManager::new(&runtime).add(FinalLowerGc::default()).run(&module)
    };
    assert!(lower("8").is_ok());
    assert_eq!(lower("12").unwrap_err().kind(), ErrorKind::Runtime);
}

#[test]
fn reset_safe_functions_may_write_the_task() {
    let marked = [
        "call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 8, i64 7)",
        "call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 99, i64 7)",
        "call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 %size, i64 7)",
        "call void @julia.queue_gc_root(ptr addrspace(10) %old)",
        "call void (ptr addrspace(10), ...) @julia.object_write_barrier(ptr addrspace(10) %old, ptr addrspace(10) %old)",
    ];
    let too_narrow = "declare ptr addrspace(10) @ijl_gc_small_alloc_reset_safe(ptr, i32, i32, i64) memory(argmem: read)
        declare void @ijl_gc_queue_root_reset_safe(ptr addrspace(10)) memory(argmem: read)";
    for (call, declarations) in marked.iter().flat_map(|call| [(call, ""), (call, too_narrow)]) {
        let source = format!(
            "{declarations}
            declare ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64)
            declare void @julia.queue_gc_root(ptr addrspace(10))
            declare void @julia.object_write_barrier(ptr addrspace(10), ...)
            @reset_ctx = external global i64
            define i64 @f(ptr noalias %thread, i64 %size, ptr addrspace(10) noalias %old) {{
              store i64 1, ptr @reset_ctx
              {call}, !julia.reset_region !{{}}
              %after = load i64, ptr @reset_ctx
              ret i64 %after
            }}"
        );
        let output = run("1.15", "jl-final-lower-gc,gvn", &source).unwrap();
        assert_in_order(&output, &["define i64 @f", "_reset_safe(", "load i64, ptr @reset_ctx"]);
    }
}

#[test]
fn a_reset_region_has_allocators_of_its_own() {
    for (size, name) in [("8", "small_alloc"), ("99", "big_alloc"), ("%size", "alloc_typed")] {
        let source = allocation(size, ", !julia.reset_region !{}");
        assert_in_order(&run("1.14", PASS, &source).unwrap(), &[&format!("@ijl_gc_{name}_reset_safe(ptr %thread")]);
    }
}

#[test]
fn stores_that_only_the_collector_reads_survive_dead_store_elimination() {
    const JULIAS_OWN: &str = "nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)";
    let allocators = [
        ("@julia.gc_alloc_bytes(ptr %thread, i64 8, i64 7)", String::new()),
        (
            "@julia.gc_alloc_bytes(ptr %thread, i64 8, i64 7)",
            format!("declare ptr addrspace(10) @ijl_gc_small_alloc(ptr, i32, i32, i64) {JULIAS_OWN}"),
        ),
        ("@box(i64 1) #0", format!("declare ptr addrspace(10) @box(i64) #0  attributes #0 = {{ {JULIAS_OWN} }}")),
    ];
    for (allocate, declaration) in allocators {
        let source = format!(
            "{FRAMES} {declaration}
            declare ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64)
            define ptr addrspace(10) @f(ptr %thread) {{
              %stack = call ptr @julia.get_pgcstack()
              %frame = call ptr @julia.new_gc_frame(i32 1)
              call void @julia.push_gc_frame(ptr %frame, i32 1)
              %parent = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 8, i64 7)
              store ptr addrspace(10) null, ptr addrspace(10) %parent
              %slot = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)
              store ptr addrspace(10) %parent, ptr %slot
              %child = call ptr addrspace(10) {allocate}
              store ptr addrspace(10) %child, ptr addrspace(10) %parent
              call void @julia.pop_gc_frame(ptr %frame)
              ret ptr addrspace(10) %parent
            }}"
        );
        let expected =
            ["store ptr addrspace(10) null, ptr addrspace(10) %parent", "%parent, ptr %slot", "%child = call"];
        assert_in_order(&run("1.12", "jl-final-lower-gc,dse", &source).unwrap(), &expected);
    }
}

#[test]
fn a_function_without_a_gc_stack_is_lowered_too() {
    let source = "
        declare void @julia.safepoint(ptr)
        declare void @julia.queue_gc_root(ptr addrspace(10))
        define void @f(ptr %page, ptr addrspace(10) %object) noinline optnone {
          call void @julia.safepoint(ptr %page)
          call void @julia.queue_gc_root(ptr addrspace(10) %object)
          ret void
        }";
    let expected = ["load volatile i64, ptr %page", "call void @ijl_gc_queue_root(ptr addrspace(10) %object)"];
    assert_in_order(&run("1.12", PASS, source).unwrap(), &expected);
}

#[test]
fn bad_input_is_refused_before_anything_changes() {
    let cases = [
        ("1.10", allocation("8", ""), ErrorKind::WrongDialect),
        ("1.12", allocation("8", "") + "declare void @ijl_gc_small_alloc()", ErrorKind::Declaration),
        ("1.12", frame("").replace("%frame, i32 3)", "%frame, i32 poison)"), ErrorKind::Intrinsic),
        ("1.12", frame("").replace("(i32 3)", "(i32 -1)"), ErrorKind::Intrinsic),
        ("1.12", frame("").replace("pop_gc_frame(ptr %frame)", "pop_gc_frame()"), ErrorKind::Intrinsic),
    ];
    for (julia, source, kind) in cases {
        assert_eq!(run(julia, PASS, &source).unwrap_err().kind(), kind, "{source}");
    }
}
