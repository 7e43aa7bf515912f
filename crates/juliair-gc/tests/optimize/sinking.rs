//! Objects that escape only on some paths, or that meet others.

use crate::support::{VERSIONS, run, run_for};

const PASS: &str = "jl-sink-allocs";
const AND_FOLD: &str = "jl-sink-allocs,sroa,instsimplify";

/// An object that holds `%x`, and `escape` on one branch before both return its field.
fn on_one_branch(escape: &str) -> String {
    format!(
        "define i64 @f(i64 %x, i1 %c, T %y) {{
        top:
        %a = NEW(8)
        store i64 %x, T %a
        br i1 %c, label %slow, label %fast
        slow:
        {escape}
        %late = load i64, T %a
        ret i64 %late
        fast:
        %r = load i64, T %a
        ret i64 %r }}"
    )
}

/// `%m` is one of two new objects.
fn merged(second: &str, uses: &str) -> String {
    format!(
        "define i64 @f(i64 %x, i1 %c, i1 %fails, T %y) {{
        top:
        br i1 %c, label %left, label %right
        left:
        %a = NEW(8)
        store i64 1, T %a
        br label %join
        right:
        %b = {second}
        store i64 2, T %b
        br label %join
        join:
        %m = phi T [ %a, %left ], [ %b, %right ]
        {uses}
        %r = load i64, T %m
        ret i64 %r }}"
    )
}

#[test]
fn an_object_is_built_on_the_branch_where_it_escapes() {
    for version in VERSIONS {
        let output = run_for(version, PASS, &on_one_branch("call void @use(T %a)"));
        output.tells("top: slow: new use fast:").has("store i64 %x").has("ret i64 %x").has("%late = load i64, T %a");
    }
}

#[test]
fn all_uses_after_an_escape_see_one_object() {
    let escape = "call void @use(T %a)\nstore i64 5, T %a\ncall void @use(T %a)";
    run(PASS, &on_one_branch(escape)).tells("top: slow: new use use fast:").has("store i64 5, T %a");
}

#[test]
fn a_finalizer_gets_the_object_that_later_code_uses() {
    let text = on_one_branch("%f = call T @make()\ncall void @jl_gc_add_finalizer_th(ptr null, T %a, T %f)");
    let output = run(PASS, &format!("declare void @jl_gc_add_finalizer_th(ptr, T, T)\n{text}"));
    output.tells("top: slow: new make jl_gc_add_finalizer_th fast:").has("T %a, T %f)").has("load i64, T %a,");
}

#[test]
fn an_object_that_is_used_after_the_branches_join_stays() {
    let text = on_one_branch("call void @use(T %a)").replace("ret i64 %late", "br label %fast");
    run(PASS, &text).is_as_before();
}

#[test]
fn an_escape_in_a_loop_does_not_build_an_object_for_each_iteration() {
    let escape = "br label %loop
        loop:
        call void @use(T %a)
        %more = call i1 @again()
        br i1 %more, label %loop, label %done
        done:";
    run(PASS, &on_one_branch(escape)).tells("top: slow: new loop: use again done: fast:");
}

#[test]
fn no_object_is_built_between_a_store_and_its_barrier() {
    let escape = "%z = call T @make()\nstore T %z, T %y\nstore T %a, T %y\nBARRIER(T %y, T %z, T %a)";
    run(PASS, &on_one_branch(escape)).tells("top: slow: new make write_barrier fast:");
}

#[test]
fn a_store_into_the_built_object_keeps_its_barrier() {
    let text = "define void @f(i1 %c) {
        top:
        %a = NEW(8)
        %early = call T @make()
        store T %early, T %a
        BARRIER(T %a, T %early)
        br i1 %c, label %slow, label %fast
        slow:
        call void @use(T %a)
        %late = call T @make()
        store T %late, T %a
        BARRIER(T %a, T %late)
        ret void
        fast:
        ret void }";
    let output = run(PASS, text);
    output.tells("top: make slow: new use make write_barrier fast:").has("store atomic T %early").has("T %a, T %late)");
}

#[test]
fn an_object_that_only_a_sunk_one_holds_follows_it() {
    let text = "define void @f(i64 %x, i1 %c) {
        top:
        %inner = NEW(8)
        store i64 %x, T %inner
        %outer = NEW(8)
        store T %inner, T %outer
        br i1 %c, label %fail, label %pass
        fail:
        call void @throw(T %outer)
        unreachable
        pass:
        ret void }";
    run(PASS, text).tells("top: fail: new new throw pass:");
}

#[test]
fn an_object_that_only_a_split_one_holds_goes_too() {
    let text = "define i64 @f(i64 %x) {
        %inner = NEW(8)
        store i64 %x, T %inner
        %outer = NEW(8)
        store T %inner, T %outer
        %same = load T, T %outer
        %r = load i64, T %same
        ret i64 %r }";
    run(AND_FOLD, text).tells("").has("ret i64 %x");
}

#[test]
fn objects_that_meet_become_a_phi_of_their_fields() {
    for version in VERSIONS {
        run_for(version, AND_FOLD, &merged("NEW(8)", "")).allocates(0).has("phi i64 [ 1, %left ], [ 2, %right ]");
    }
}

#[test]
fn a_merged_object_is_built_with_the_type_that_it_had() {
    let other = "call T @julia.gc_alloc_obj(ptr @task, i64 8, T @other_type)";
    let uses = "br i1 %fails, label %fail, label %pass\nfail:\ncall void @throw(T %m)\nunreachable\npass:";
    let output = run(AND_FOLD, &merged(other, uses));
    output
        .tells("top: left: right: join: fail: new throw pass:")
        .has("phi T [ @type, %left ], [ @other_type, %right ]");
}

#[test]
fn a_merge_with_an_existing_object_stays() {
    run(PASS, &merged("call T @make()", "store i64 3, T %m\ncall void @first()")).is_as_before();
}

#[test]
fn a_select_chooses_fields() {
    let text = |write: &str| {
        format!(
            "define i64 @f(i1 %c) {{
            %a = NEW(8)
            store i64 1, T %a
            %b = NEW(8)
            store i64 2, T %b
            %m = select i1 %c, T %a, T %b
            {write}
            %r = load i64, T %m
            ret i64 %r }}"
        )
    };
    run(AND_FOLD, &text("")).allocates(0).has("select i1 %c, i64 1, i64 2");
    // Both names may be the same object.
    run(PASS, &text("store i64 3, T %a")).is_as_before();
}

#[test]
fn a_loop_carries_fields_and_allocates_once() {
    let text = "define T @f() {
        top:
        %start = NEW(8)
        store i64 0, T %start
        br label %loop
        loop:
        %box = phi T [ %start, %top ], [ %next, %body ]
        %more = call i1 @again()
        br i1 %more, label %body, label %exit
        body:
        %old = load i64, T %box
        %new = add i64 %old, 1
        %next = NEW(8)
        store i64 %new, T %next
        br label %loop
        exit:
        ret T %box }";
    run(AND_FOLD, text).tells("top: loop: again body: exit: new").has("phi i64 [ 0, %top ], [ %new, %body ]");
}

#[test]
fn an_object_whose_identity_is_compared_stays() {
    run(
        PASS,
        &merged("NEW(8)", "%same = icmp eq T %m, %y\ncall void @first()").replace("%b = NEW(8)", "%b = call T @make()"),
    )
    .is_as_before();
}

#[test]
fn bytes_that_may_be_references_do_not_wait_in_a_register() {
    let text = "define void @f(D %from, i1 %c) {
        top:
        %a = NEW(8)
        call void @llvm.memcpy.p10.p11.i64(T %a, D %from, i64 8, i1 false)
        call void @first()
        br i1 %c, label %fail, label %pass
        fail:
        call void @throw(T %a)
        unreachable
        pass:
        ret void }";
    run(PASS, text).is_as_before();
}

#[test]
fn an_object_that_lives_across_a_handler_stays() {
    let text = on_one_branch("call void @use(T %a)").replace("br i1 %c", "call i32 @setjmp(ptr null)\nbr i1 %c");
    run(PASS, &text).is_as_before();
    run("jl-protect-objects", &text).has("gc_preserve_begin(T %a)");
}

#[test]
fn a_hoisted_barrier_stays_with_its_child_and_its_parent() {
    let with = |parent: &str, child: &str| {
        format!(
            "define void @f(T %old, i1 %c) {{
            top:
            %a = NEW(8)
            store T null, T %a
            br i1 %c, label %before, label %exit
            before:
            call void (T, ...) @julia.write_barrier(T {parent}, T {child})
            br label %loop
            loop:
            call void @use(T {parent})
            store T {child}, T {parent}
            %more = call i1 @again()
            br i1 %more, label %loop, label %exit
            exit:
            ret void }}"
        )
    };
    run(PASS, &with("%old", "%a")).allocates(1).has("@julia.write_barrier(T %old, T %a)");
    run(PASS, &with("%a", "%old")).allocates(1).has("@julia.write_barrier(T %a, T %old)");
}

#[test]
fn bytes_that_may_be_references_keep_merged_objects_on_the_heap() {
    let copy = "%from = addrspacecast T %y to D
        call void @llvm.memcpy.p10.p11.i64(T %m, D %from, i64 8, i1 false)
        call void @first()";
    run(PASS, &merged("NEW(8)", copy)).allocates(2);
}

#[test]
fn an_object_does_not_sink_below_a_fence_that_may_publish_it() {
    let with = |fence: &str| on_one_branch("call void @use(T %a)").replace("br i1 %c", &format!("{fence}\nbr i1 %c"));
    run(PASS, &with("fence release")).is_as_before();
    let sunk = run(PASS, &with("fence syncscope(\"singlethread\") seq_cst")).text;
    assert!(sunk.find("slow:") < sunk.find("@julia.gc_alloc_obj"), "{sunk}");
}
