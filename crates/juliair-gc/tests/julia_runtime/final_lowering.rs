use juliair_core::dialect::{PoolClass, Profile};
use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{ErrorKind, FinalLowerGc, PassManager, Runtime};
use test_support::IrText;

use crate::run;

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
        run(julia, PASS, &allocation(size, "")).unwrap().has(call);
    }
    let untagged = allocation("8", "").replace(", i64 7", "").replace("i64, i64)", "i64)");
    run("1.10", PASS, &untagged)
        .unwrap()
        .has("dereferenceable(16) ptr addrspace(10) @ijl_gc_pool_alloc(ptr %thread, i32 100, i32 16)");
}

#[test]
fn a_fork_that_adds_the_tag_itself_still_gets_the_stride_of_the_pool() {
    let lower = |size| run("1.15", "jl-final-lower-gc<object-sizes>", &allocation(size, "")).unwrap();
    lower("9").has("i32 200, i32 24, i64 7)");
    lower("25").has("@ijl_gc_big_alloc(ptr %thread, i64 25, i64 7)");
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
        output.has_in_order(&["define i64 @f", "_reset_safe(", "load i64, ptr @reset_ctx"]);
    }
}

#[test]
fn a_reset_region_has_allocators_of_its_own() {
    for (size, name) in [("8", "small_alloc"), ("99", "big_alloc"), ("%size", "alloc_typed")] {
        let source = allocation(size, ", !julia.reset_region !{}");
        run("1.14", PASS, &source).unwrap().has(&format!("@ijl_gc_{name}_reset_safe(ptr %thread"));
    }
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
