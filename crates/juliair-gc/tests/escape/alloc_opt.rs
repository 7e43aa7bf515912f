//! The fates of an object, and the faults of the C++ that are fixed.

use juliair_gc::{ErrorKind, Runtime};

use crate::support::{VERSIONS, manager, run, run_for, try_run};

const PASS: &str = "jl-alloc-opt";
const AND_SROA: &str = "jl-alloc-opt,sroa,instsimplify";

/// The start of a function in which `%p` is the raw address of `%a`.
const EXPOSED: &str = "define void @f(i1 %c) {
    top:
    %a = NEW(8)
    %d = addrspacecast T %a to D
    %p = call ptr @julia.pointer_from_objref(D %d)";

/// The story without the clearing that only some dialects do.
fn lifetime(version: &str, rest: &str) -> String {
    run_for(version, PASS, &format!("{EXPOSED}\n{rest} }}")).story().replace(" clear", "")
}

#[test]
fn an_unread_object_goes_with_its_barriers_regions_and_what_only_it_held() {
    let text = "define T @f() {
        %inner = NEW(8)
        store i64 1, T %inner
        %outer = NEW(8)
        store T %inner, T %outer
        BARRIER(T %outer, T %inner)
        %region = PRESERVE(T %inner)
        END(%region)
        %type = call T @julia.typeof(T %outer)
        ret T %type }";
    for version in VERSIONS {
        run_for(version, PASS, text).tells("").has("ret T @type").lacks("store");
    }
}

#[test]
fn fields_become_values() {
    let text = "define i64 @f(i64 %x, i32 %y) {
        %a = NEW(16)
        %second = getelementptr i8, T %a, i64 8
        store i64 %x, T %a
        store i32 %y, T %second
        call void @first()
        %r = load i64, T %a
        ret i64 %r }";
    for version in VERSIONS {
        let output = run_for(version, AND_SROA, text);
        output.tells("first").has("ret i64 %x");
        assert_eq!(output.report.pass(PASS).unwrap().counter("allocations split"), 1);
    }
}

#[test]
fn references_are_split_from_1_15_on_or_on_request() {
    let text = "define T @f(T %x) {
        %a = NEW(8)
        store T %x, T %a
        %r = load T, T %a
        ret T %r }";
    run_for("1.14", PASS, text).is_as_before();
    run_for("1.15", "jl-alloc-opt<no-exact-fields>", text).is_as_before();
    run_for("1.15", PASS, text).tells("").has("ret T %x");
    run_for("1.10", "jl-alloc-opt<exact-fields>", text).tells("").has("ret T %x");
}

#[test]
fn a_region_keeps_alive_what_a_split_object_held() {
    let text = "define void @f() {
        %x = call T @make()
        %a = NEW(8)
        store T %x, T %a
        %region = PRESERVE(T %a)
        call void @first()
        END(%region)
        ret void }";
    run_for("1.15", PASS, text).tells("make preserve first end").has("gc_preserve_begin(T %x)");
}

#[test]
fn a_reference_that_is_stored_inside_a_region_stays_in_a_root() {
    let text = "define void @f() {
        %a = NEW(8)
        %region = PRESERVE(T %a)
        %x = call T @make()
        store T %x, T %a
        call void @first()
        END(%region)
        ret void }";
    run_for("1.15", AND_SROA, text).allocates(0).has("alloca T").has("store volatile T %x");
}

#[test]
fn objects_that_need_the_heap_stay() {
    for uses in [
        "call void @use(T %a)",
        "store T %a, T %b",
        "icmp eq T %a, %b",
        "store T %b, T %a\ncall ptr @julia.pointer_from_objref(D %d)",
        "store T %b, T %a\nload i64, T %a",
        "call void @llvm.memcpy.p10.p11.i64(T %a, D %from, i64 8, i1 false)\nBARRIER(T %a, T %b)",
        "%huge = NEW(2000000)\nload i64, T %huge\ncall void @use(T %a)",
    ] {
        let text =
            format!("define void @f(T %b, D %from) {{\n%a = NEW(8)\n%d = addrspacecast T %a to D\n{uses}\nret void }}");
        VERSIONS.iter().for_each(|version| run_for(version, PASS, &text).is_as_before());
    }
}

#[test]
fn a_barrier_keeps_its_other_children() {
    let text = "define void @f(T %parent, T %child) {
        %a = NEW(8)
        BARRIER(T %parent, T %a, T %child)
        ret void }";
    run(PASS, text).tells("write_barrier").has("T %child)");
}

#[test]
fn a_lifetime_ends_at_the_first_safepoint_after_the_last_region() {
    let rest = "%one = PRESERVE(T %a)
        call void @use_address(ptr %p)
        END(%one)
        call void @first()
        %two = PRESERVE(T %a)
        br label %later
        later:
        call void @use_address(ptr %p)
        br label %last
        last:
        END(%two)
        call void @second()
        ret void";
    for version in VERSIONS {
        assert_eq!(lifetime(version, rest), "top: born use_address first later: use_address last: dead second");
    }
}

#[test]
fn a_lifetime_does_not_end_inside_a_region_without_an_end() {
    let rest = "%region = PRESERVE(T %a)
        call void @first()
        br label %later
        later:
        call void @use_address(ptr %p)
        ret void";
    for version in VERSIONS {
        assert_eq!(lifetime(version, rest), "top: born first later: use_address");
    }
}

#[test]
fn a_lifetime_does_not_end_on_the_branch_that_leaves_a_region_open() {
    let rest = "%region = PRESERVE(T %a)
        br i1 %c, label %closed, label %open
        closed:
        END(%region)
        call void @first()
        ret void
        open:
        call void @second()
        call void @use_address(ptr %p)
        unreachable";
    for version in VERSIONS {
        assert_eq!(lifetime(version, rest), "top: born closed: dead first open: second use_address");
    }
}

#[test]
fn a_slot_has_the_alignment_that_the_allocation_or_an_access_promises() {
    let promised = "define void @f() {
        %a = call align 64 T @julia.gc_alloc_obj(ptr @task, i64 8, T @type)
        %d = addrspacecast T %a to D
        %p = call ptr @julia.pointer_from_objref(D %d)
        call void @use_address(ptr %p)
        ret void }";
    let assumed = |address: &str| {
        format!(
            "define <4 x i64> @f(i64 %i) {{
            %a = NEW(64)
            %at = getelementptr <4 x i64>, T %a, i64 {address}
            %r = load <4 x i64>, T %at, align 32
            ret <4 x i64> %r }}"
        )
    };
    for version in VERSIONS {
        for (text, alignment) in [(promised.to_owned(), 64), (assumed("%i"), 32), (assumed("1"), 32)] {
            let output = run_for(version, PASS, &text);
            let slot = output.text.lines().find(|line| line.contains("alloca")).unwrap();
            assert!(slot.ends_with(&format!("align {alignment}")), "{version}: {}", output.text);
        }
    }
}

#[test]
fn atomic_operations_keep_their_meaning() {
    let text = "define i64 @f() {
        %a = NEW(16)
        %second = getelementptr i8, T %a, i64 8
        store atomic i64 40, T %second release, align 8
        %old = atomicrmw add T %second, i64 1 seq_cst
        %swap = cmpxchg T %second, i64 41, i64 42 seq_cst seq_cst
        %r = load atomic i64, T %second acquire, align 8
        ret i64 %r }";
    let lower_atomic = if cfg!(feature = "llvm18-1") { "loweratomic" } else { "lower-atomic" };
    for version in VERSIONS {
        run_for(version, &format!("jl-alloc-opt,{lower_atomic},sroa,instsimplify"), text)
            .allocates(0)
            .has("ret i64 42");
    }
}

#[test]
fn a_reference_that_is_exchanged_keeps_its_object_on_the_heap() {
    let text = "define T @f(T %x) {
        %a = NEW(8)
        store T null, T %a
        %old = atomicrmw xchg T %a, T %x seq_cst
        ret T %old }";
    VERSIONS.iter().for_each(|version| run_for(version, PASS, text).is_as_before());
}

#[test]
fn volatile_accesses_still_happen() {
    for (access, kept) in [
        ("store volatile i64 1, T %a", "store volatile i64 1"),
        ("load volatile i64, T %a", "load volatile i64"),
        ("call void @llvm.memset.p10.i64(T %a, i8 7, i64 8, i1 true)", "i8 7, i64 8, i1 true)"),
    ] {
        for version in VERSIONS {
            let text = format!("define void @f() {{\n%a = NEW(8)\n{access}\nret void }}");
            run_for(version, PASS, &text).allocates(0).has(kept);
        }
    }
}

#[test]
fn a_write_inside_a_handler_survives_the_jump() {
    let text = "define i64 @f(ptr %buffer) {
        %a = NEW(8)
        store i64 1, T %a
        %returned = call i32 @setjmp(ptr %buffer)
        %is_first = icmp eq i32 %returned, 0
        br i1 %is_first, label %try, label %catch
        try:
        store i64 2, T %a
        call void @first()
        ret i64 0
        catch:
        %r = load i64, T %a
        ret i64 %r }";
    for version in VERSIONS {
        run_for(version, AND_SROA, text).allocates(0).has("store volatile i64 2").has("load volatile i64");
    }
}

#[test]
fn calls_that_may_get_a_stack_address_are_no_tail_calls() {
    let text = format!("{EXPOSED}\ntail call void @use_address(ptr %p)\nret void }}");
    run(PASS, &text).allocates(0).lacks("tail call");
    let required = text.replace("i1 %c", "ptr %c").replace("tail call", "musttail call");
    run(PASS, &required).is_as_before();
}

#[test]
fn a_zeroed_object_reads_as_zero() {
    let text = "define i64 @f() {
        %a = NEW(8) allockind(\"alloc,zeroed\")
        %r = load i64, T %a
        ret i64 %r }";
    for version in VERSIONS {
        run_for(version, AND_SROA, text).has("ret i64 0");
    }
}

#[test]
fn a_small_memory_moves_to_the_stack_from_1_14_on() {
    let text = "declare T @julia.gc_alloc_memory(ptr, i64, T, i64, i1)
        declare L @julia.gc_loaded(T, ptr)
        define i64 @f(i64 %x) {
        %m = call T @julia.gc_alloc_memory(ptr @task, i64 24, T @type, i64 3, i1 false)
        %field = getelementptr i8, T %m, i64 8
        %data = load ptr, T %field
        %elements = call L @julia.gc_loaded(T %m, ptr %data)
        store i64 %x, L %elements
        %element = load i64, L %elements
        %length = load i64, T %m
        %r = add i64 %element, %length
        ret i64 %r }";
    run_for("1.13", PASS, text).is_as_before();
    run_for("1.14", AND_SROA, text).allocates(0).has("add i64 %x, 3");
}

#[test]
fn an_unreachable_use_is_rewritten_too() {
    let text = "define i64 @f() {
        top:
        %a = NEW(8)
        store i64 1, T %a
        ret i64 0
        never:
        %r = load i64, T %a
        %b = NEW(8)
        %s = load i64, T %b
        br label %never }";
    for passes in [PASS, "jl-sink-allocs"] {
        run(passes, text).allocates(0);
    }
}

#[test]
fn a_wrong_call_of_the_allocator_is_an_error_that_changes_nothing() {
    let text = "define void @f() {
        %fine = NEW(8)
        %wrong = call T @julia.gc_alloc_obj(i64 8)
        ret void }";
    for passes in [PASS, "jl-sink-allocs"] {
        let error = try_run(&manager(&Runtime::julia("1.12").unwrap(), passes), text).err().unwrap();
        assert_eq!((error.kind(), error.function()), (ErrorKind::Intrinsic, Some("f")), "{error}");
        assert!(error.to_string().contains("%wrong"), "{error}");
    }
}

#[test]
fn a_handler_that_is_still_open_in_the_next_iteration_makes_a_write_volatile() {
    let text = "define i64 @f(ptr %buffer) {
        top:
        %a = NEW(8)
        br label %loop
        loop:
        %i = phi i64 [ 0, %top ], [ 1, %loop ]
        store i64 %i, T %a
        call void @first()
        %status = call i32 @setjmp(ptr %buffer)
        %is_first = icmp eq i32 %status, 0
        br i1 %is_first, label %loop, label %caught
        caught:
        %r = load i64, T %a
        ret i64 %r }";
    run("jl-alloc-opt", text).allocates(0).has("store volatile i64 %i");
}
