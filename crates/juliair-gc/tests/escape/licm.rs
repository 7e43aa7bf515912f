//! What leaves a loop, and the faults of the C++ that are fixed.

use juliair_core::dialect::{Dialect, GcBarrier, Version};
use juliair_gc::Runtime;

use crate::support::{Output, VERSIONS, manager, run, run_for, try_run};

const PASS: &str = "function(loop-mssa(jl-licm),verify<memoryssa>)";

/// A loop that holds `body`, followed by `after`.
fn in_loop(body: &str, after: &str) -> String {
    format!(
        "declare void @julia.field_write_barrier.p11(T, D, T, ...)
        define void @f(T %x, T %y, D %fields, i64 %size, i1 %c) {{
        top:
        br label %loop
        loop:
        {body}
        %more = call i1 @again()
        br i1 %more, label %loop, label %exit
        exit:
        {after}
        ret void }}"
    )
}

#[test]
fn a_region_of_invariant_objects_widens_to_the_loop() {
    let text = in_loop("%region = PRESERVE(T %x)\ncall void @first()\nEND(%region)", "");
    for version in VERSIONS {
        run_for(version, PASS, &text).tells("top: preserve loop: first again exit: end");
    }
}

#[test]
fn an_end_stays_in_the_loop_of_its_begin() {
    let text = in_loop("%z = call T @make()\n%region = PRESERVE(T %z)\ncall void @first()\nEND(%region)", "");
    VERSIONS.iter().for_each(|version| run_for(version, PASS, &text).is_as_before());
}

#[test]
fn an_end_is_not_sunk_to_an_exit_that_also_leaves_the_loop_of_its_begin() {
    let text = "define void @f(i1 %c) {
        top:
        br label %outer
        outer:
        %z = call T @make()
        br label %inner
        inner:
        %region = PRESERVE(T %z)
        call void @first()
        END(%region)
        br i1 %c, label %latch, label %exit
        latch:
        %more = call i1 @again()
        br i1 %more, label %inner, label %next
        next:
        br label %outer
        exit:
        ret void }";
    for version in VERSIONS {
        run_for(version, PASS, text).tells("top: outer: make preserve inner: first latch: again next: end exit:");
    }
}

#[test]
fn an_exit_from_inside_a_region_leaves_it_open() {
    let body = "%region = PRESERVE(T %x)
        br i1 %c, label %fail, label %rest
        fail:
        call void @first()
        unreachable
        rest:
        END(%region)";
    run(PASS, &in_loop(body, "")).tells("top: preserve loop: fail: first rest: again exit: end");
}

#[test]
fn a_hoisted_object_is_cleared_before_any_safepoint() {
    let text = in_loop("call void @first()\n%a = NEW(8)\nstore i64 1, T %a", "call void @use(T %a)");
    for version in VERSIONS {
        run_for(version, PASS, &text).tells("top: new clear loop: first again exit: use").has("i8 0, i64 8,");
    }
}

#[test]
fn a_zeroed_object_is_cleared_in_every_iteration() {
    let text = in_loop("%a = NEW(8) allockind(\"alloc,zeroed\")\natomicrmw add T %a, i64 1 monotonic", "");
    run(PASS, &text).tells("top: new clear loop: clear again exit:");
}

#[test]
fn objects_that_iterations_could_not_share_stay() {
    for (body, after) in [
        ("%a = NEW(8)\ncall void @use(T %a)", ""),
        ("%a = NEW(8)\n%d = addrspacecast T %a to D\ncall ptr @julia.pointer_from_objref(D %d)", ""),
        ("%a = NEW(8)\nstore T %x, T %a", ""),
        // The object would be old by then, and the store has no barrier.
        ("%a = NEW(8)", "store T %x, T %a\ncall void @use(T %a)"),
        ("br i1 %c, label %then, label %rest\nthen:\n%a = NEW(%size)\nbr label %rest\nrest:", ""),
    ] {
        let output = run(PASS, &in_loop(body, after));
        assert!(output.story().starts_with("top: loop:"), "{}", output.text);
    }
}

/// A loop that holds `body`, and whose own calls do not collect.
fn in_quiet_loop(body: &str) -> String {
    in_loop(body, "").replace("@again()", "@again() memory(read)")
}

#[test]
fn a_barrier_leaves_if_its_objects_are_invariant() {
    run(PASS, &in_quiet_loop("BARRIER(T %x, T %y)")).tells("top: write_barrier loop: again exit:");
    run(PASS, &in_quiet_loop("%z = call T @make() memory(read)\nBARRIER(T %x, T %z)")).is_as_before();
}

#[test]
fn a_barrier_stays_in_a_loop_that_may_collect() {
    run(PASS, &in_loop("BARRIER(T %x, T %y)", "")).is_as_before();
}

#[test]
fn a_barrier_stays_behind_a_test_for_null() {
    let body = "br i1 %c, label %then, label %rest\nthen:\nBARRIER(T %x, T %z)\nbr label %rest\nrest:";
    run(PASS, &in_quiet_loop(body).replace("top:", "top:\n%z = load T, T %y")).is_as_before();
}

#[test]
fn the_policy_decides_what_becomes_of_a_field_barrier() {
    let hoist = |policy: GcBarrier, slot: &str| -> Output {
        let body = format!(
            "%flag = call i1 @again()
            %varying = getelementptr T, D %fields, i1 %flag
            call void (T, D, T, ...) @julia.field_write_barrier.p11(T %x, D {slot}, T %y)"
        );
        let runtime = Runtime::new(Dialect::new(Version::V1_14).with_gc_barrier(policy));
        try_run(&manager(&runtime, PASS), &in_quiet_loop(&body)).unwrap()
    };
    hoist(GcBarrier::Stock, "%varying").tells("top: object_write_barrier loop: again again exit:");
    hoist(GcBarrier::FieldPrecise, "%varying").is_as_before();
    hoist(GcBarrier::FieldPrecise, "%fields").tells("top: field_write_barrier.p11 loop: again again exit:");
    hoist(GcBarrier::Snapshot, "%fields").is_as_before();
}

#[test]
fn a_loop_with_a_wrong_call_is_left_for_lowering_to_report() {
    let text = in_loop("BARRIER(T %x, T %y)\n%wrong = call T @julia.gc_alloc_obj(i64 8)", "");
    run(PASS, &text).is_as_before();
    let lowering = format!("{PASS},jl-late-lower-gc-frame");
    let error = try_run(&manager(&Runtime::julia("1.12").unwrap(), &lowering), &text).err().unwrap();
    assert!(error.function() == Some("f") && error.to_string().contains("%wrong"), "{error}");
}
