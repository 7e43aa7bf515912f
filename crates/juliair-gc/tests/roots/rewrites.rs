use juliair_gc::LateLowerGcFrame;

use crate::support::{lower, lower_module, lower_tuned, try_lower};

#[test]
fn generic_calls_share_one_array() {
    let lowered = lower(
        "declare T @invoking(T, ptr, i32, T)
        define T @f(T %function, T %method, T %x) {
          %none = call T (ptr, T, ...) @julia.call(ptr @generic, T %function)
          %two = tail call T (ptr, T, T, ...) @julia.call2(ptr @invoking, T %method, T %function, T %x, T %x)
          ret T %two
        }",
    );
    lowered.has("%jlcallframe = alloca T, i32 2").has("%none = call T @generic(T %function, ptr null, i32 0)");
    lowered.has("%two = call T @invoking(T %function, ptr %jlcallframe, i32 2, T %method)");
}

#[test]
fn a_generic_call_takes_no_attribute_that_fits_only_the_intrinsic() {
    let lowered = lower(
        "declare T @julia.call3(ptr, T, ...) speculatable
        define T @f(ptr %target, T %function) {
          %result = call T (ptr, T, ...) @julia.call3(ptr %target, T %function, T %function)
          ret T %result
        }",
    );
    lowered.has("%result = call T %target(T %function,").lacks("i32 1) #");
}

#[test]
fn an_allocation_is_tagged_and_zeroed_as_its_bundles_say() {
    let lowered = lower(
        r#"define T @f(ptr %task, T %type) {
          %new = call T @julia.gc_alloc_obj(ptr %task, i64 32, T %type) [ "julia.gc_alloc_ptr_offsets"(i64 8), "julia.gc_alloc_zeroinit"(i64 16, i64 16) ]
          ret T %new
        }"#,
    );
    lowered.has("@julia.gc_alloc_bytes(ptr %ptls_load, i64 32,").has("store atomic T %type, T %new.tag_addr unordered");
    lowered.has("store T null, D").has("i8 0, i64 16, i1 false)").lacks("julia.gc_alloc_zeroinit");
}

#[test]
fn an_allocation_stays_marked_as_in_a_reset_region() {
    let source = "define T @f(ptr %task, T %type) {
          %new = call T @julia.gc_alloc_obj(ptr %task, i64 8, T %type), !julia.reset_region !0
          ret T %new
        }";
    let lowered = try_lower("1.15", LateLowerGcFrame::default(), source).unwrap().0;
    assert!(
        lowered.lines().any(|line| line.contains("@julia.gc_alloc_bytes(") && line.contains("!julia.reset_region"))
    );
}

const BARRIERS: &str = "
    define void @f(ptr %task, T %old, T %child) {
      %global = load T, ptr @constant
      call void (T, ...) @julia.write_barrier(T %old, T %global, T %old)
      %new = call T @julia.gc_alloc_obj(ptr %task, i64 8, T %global)
      call void (T, ...) @julia.write_barrier(T %new, T %child)
      call void (T, ...) @julia.write_barrier(T %old, T %global, T %child)
      ret void
    }";

#[test]
fn barriers_test_only_children_that_may_be_young() {
    let lowered = lower(BARRIERS);
    assert_eq!(lowered.0.matches("@julia.queue_gc_root").count(), 2);
    lowered.has("%child.tag = load").lacks("%global.tag");
}

#[test]
fn tuning_drops_the_barrier_of_a_new_object() {
    lower_tuned(BARRIERS).has("@julia.queue_gc_root(T %old)").lacks("@julia.queue_gc_root(T %new)");
}

#[test]
fn roots_are_stored_before_the_thread_lets_the_collector_run() {
    let lowered = lower(
        r#"define T @f() {
          %a = call T @make()
          call void @first() [ "gc-transition"(), "other"() ]
          ret T %a
        }"#,
    );
    let position = |text| lowered.0.find(text).unwrap();
    assert!(position("store T %a") < position("store atomic i8 2"));
    assert!(position("store atomic i8 2") < position(r#"call void @first() [ "other"() ]"#));
    assert!(position("@first") < position("store atomic i8 %old_state"));
}

#[test]
fn dialects_differ_in_clears_and_in_trusting_argument_arrays() {
    let text = "define void @f(ptr %arguments) {
          %a = load T, ptr %arguments
          %b = call T @make()
          call void @use(T %b)
          call void @use(T %a)
          ret void
        }";
    let lowered = |version| try_lower(version, LateLowerGcFrame::default().checked(), text).unwrap();
    lowered("1.11").has("new_gc_frame(i32 1)").lacks("store T null");
    lowered("1.12").has("new_gc_frame(i32 1)").has("store T null");
    lowered("1.13").has("new_gc_frame(i32 2)");
}

#[test]
fn a_black_box_is_no_safepoint_and_its_result_is_rooted() {
    let lowered = lower(
        "declare T @julia.blackbox(T)
        define T @f() {
          %a = call T @make()
          %hidden = call T @julia.blackbox(T %a)
          call void @first()
          ret T %hidden
        }",
    );
    assert_eq!(lowered.story(), "frame(1) push make 0=%hidden first pop");
    lowered.has(r#"call ptr asm "", "=r,0"(ptr "#);
}

#[test]
fn a_call_that_is_marked_as_a_safepoint_is_one_whatever_its_effects() {
    let text = |mark: &str| {
        format!(
            r#"declare void @pure(ptr readnone "gcstack") memory(none)
            define T @f(ptr %stack) {{
              %a = call T @make()
              call void @pure(ptr readnone "gcstack" %stack) memory(none) {mark}
              ret T %a
            }}"#
        )
    };
    assert_eq!(lower(&text("")).story(), "make pure");
    let marked = text(r#""julia.safepoint""#);
    assert_eq!(lower(&marked).story(), "frame(1) push make 0=%a pure pop");
    let module = lower_module(&marked);
    assert!(!module.contains("memory(none)") && !module.contains("readnone"), "{module}");
}

#[test]
fn a_thunk_is_left_alone() {
    let lowered = lower(
        r#"declare void @target(...)
        define void @f(...) "thunk" {
          %a = call T @make()
          call void @use(T %a)
          musttail call void (...) @target(...)
          ret void
        }"#,
    );
    assert_eq!(lowered.story(), "make use target");
}

#[test]
fn only_julia_1_10_forgets_that_raw_memory_is_invariant_and_keeps_the_zeroing_of_roots() {
    let source = "define i64 @f(ptr %raw) {
          %roots = alloca T
          store T null, ptr %roots
          %stack = call ptr @julia.get_pgcstack()
          %n = load i64, ptr %raw, !invariant.load !0
          call void @fill(ptr %roots)
          ret i64 %n
        }";
    let lowered = |julia| try_lower(julia, LateLowerGcFrame::default(), source).unwrap();
    lowered("1.10").lacks("!invariant.load").has("store T null");
    lowered("1.12").has("!invariant.load").lacks("store T null");
}

#[test]
fn a_reference_that_is_first_written_after_a_safepoint_is_zeroed() {
    let with = |initialisation: &str| {
        lower(&format!(
            "define T @f(ptr %task, T %type) {{
              %new = call T @julia.gc_alloc_obj(ptr %task, i64 16, T %type)
              %field = getelementptr i8, T %new, i64 8
              {initialisation}
              %child = call T @make()
              store T %child, T %field
              ret T %new
            }}"
        ))
    };
    with("").has("i64 8\n  call void @llvm.memset").has("i8 0, i64 8,");
    with("store T null, T %new").has("@llvm.memset");
    with("store T null, T %field").lacks("@llvm.memset");
}

#[test]
fn only_julia_1_10_roots_what_is_loaded_from_a_literal_address() {
    let source = "define void @f() {
          %x = load T, ptr inttoptr (i64 4096 to ptr), !invariant.load !0
          call void @use(T %x)
          ret void
        }";
    let lowered = |julia| try_lower(julia, LateLowerGcFrame::default().checked(), source).unwrap();
    lowered("1.10").has("store T %x");
    lowered("1.12").lacks("gc_frame");
}

#[test]
fn an_object_that_never_escapes_is_zeroed_where_llvm_may_have_deleted_a_store() {
    let with = |size: u32| {
        lower(&format!(
            "define T @f(ptr %task, T %type) {{
              %new = call T @julia.gc_alloc_obj(ptr %task, i64 {size}, T %type)
              store T %type, T %new
              call void @first()
              %field = load T, T %new
              ret T %field
            }}"
        ))
    };
    with(24).has("i8 0, i64 24,");
    with(8).lacks("@llvm.memset");

    let merged = |last_use: &str| {
        lower(&format!(
            "define void @f(ptr %task, T %type, i1 %c) {{
              %new = call T @julia.gc_alloc_obj(ptr %task, i64 16, T %type)
              %either = select i1 %c, T %new, T %type
              call void @first()
              {last_use}
              ret void
            }}"
        ))
    };
    merged("store i64 0, T %either").has("i8 0, i64 16,");
    merged("call void @use(T %either)").lacks("@llvm.memset");
}
