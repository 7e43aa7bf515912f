//! Which object a pointer needs, and what else keeps it alive.

use crate::support::*;

#[test]
fn a_violation_names_the_value_the_safepoint_and_the_use() {
    let error = rejects(
        "define i64 @f() {
           %x = call T @make()
           %d = addrspacecast T %x to D
           %field = getelementptr i8, D %d, i64 8
           call void @collect()
           %n = load i64, D %field
           ret i64 %n
         }",
        UNROOTED,
    );
    let culprits: Vec<_> = error.findings().iter().map(|finding| finding.instruction().unwrap()).collect();
    let expected = [
        "%x = call ptr addrspace(10) @make()",
        "call void @collect()",
        "%n = load i64, ptr addrspace(11) %field, align 4",
    ];
    assert_eq!((error.function(), &culprits[..]), (Some("f"), &expected[..]));
}

#[test]
fn arguments_are_rooted_by_the_caller_unless_they_are_callee_rooted() {
    accepts(
        "define void @f(T %a) {
         + frame 1
           %x = call T @make()
         ! root 0 %x
           call void @use(T %x)
           %y = call T @make()
           %c = addrspacecast T %y to C
           call void @use_rooted(C %c)
           call void @pure(T %y)
           call void @use(T %a)
         ! pop
           ret void
         }",
    );
    rejects("define void @f(C %a) { call void @collect()  call void @use_rooted(C %a)  ret void }", UNROOTED);
}

#[test]
fn operands_that_lowering_hides_are_still_needed() {
    accepts(
        r#"define void @f(T %g) {
           + frame 2
           + %arguments = alloca T
             %x = call T @make()
           ! root 0 %x
           + store T %x, ptr %arguments
           - %y = call T (ptr, T, ...) @julia.call(ptr @generic, T %g, T %x)
           + %y = call T @generic(T %g, ptr %arguments, i32 1)
           ! root 1 %y
           - call void @collect() [ "jl_roots"(T %y) ]
           + call void @collect()
           + pop
             ret void
           }"#,
    );
}

#[test]
fn a_slot_protects_only_its_latest_content() {
    let with = |between: &str| {
        format!(
            "define void @f() {{
             + frame 2
               %x = call T @make()
             + root 0 %x
               %y = call T @make()
             + {between}
               call void @collect()
               call void @pure(T %x)
             + pop
               ret void
             }}"
        )
    };
    accepts(&with("root 1 %y"));
    rejects(&with("root 0 %y"), UNROOTED);
    rejects(&with("root 0 null"), UNROOTED);
    let memset = |bytes| {
        format!(
            "%s = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)  \
             call void @llvm.memset.p0.i64(ptr %s, i8 0, i64 {bytes}, i1 false)"
        )
    };
    accepts(&with(&memset(0)));
    rejects(&with(&memset(16)), UNROOTED);
}

#[test]
fn rooting_a_freed_object_is_a_use() {
    rejects(
        "define void @f() {
         + frame 1
           %x = call T @make()
           call void @collect()
         + root 0 %x
           call void @collect()
         + pop
           ret void
         }",
        UNROOTED,
    );
}

#[test]
fn a_root_must_be_there_on_every_path() {
    accepts(
        "define void @f(i1 %c) {
         top:
         + frame 1
           %x = call T @make()
           br i1 %c, label %yes, label %no
         yes:
         ! root 0 %x
           br label %join
         no:
         ! root 0 %x
           br label %join
         join:
           call void @use(T %x)
         + pop
           ret void
         }",
    );
}

#[test]
fn the_root_of_an_earlier_iteration_does_not_count() {
    accepts(
        "define void @f(i1 %c) {
         top:
         + frame 2
           br label %loop
         loop:
           %old = phi T [ null, %top ], [ %new, %loop ]
         ! root 1 %old
           %new = call T @make()
         ! root 0 %new
           call void @collect()
           call void @pure(T %old)
           br i1 %c, label %loop, label %exit
         exit:
         + pop
           ret void
         }",
    );
}

#[test]
fn an_owner_keeps_its_immutable_fields() {
    let with = |metadata: &str| {
        format!(
            "define void @f() {{
             + frame 1
               %x = call T @make()
               %field = load T, T %x{metadata}
               %inner = load T, T %field{metadata}
             ! root 0 %x
               call void @use(T %inner)
             + pop
               ret void
             }}"
        )
    };
    accepts(&with(", !tbaa !2"));
    accepts(&with(", !invariant.load !{}"));
    rejects(&with(""), UNROOTED);
    accepts_in("1.14", &with(", !alias.scope !5"));
    rejects(&with(", !alias.scope !5"), UNROOTED);
}

#[test]
fn immutability_is_taken_from_before_lowering() {
    rejects(
        "define void @f(T %a) {
         - %field = load T, T %a
         + %field = load T, T %a, !tbaa !2
           call void @use(T %field)
           ret void
         }",
        UNROOTED,
    );
}

#[test]
fn constants_types_and_argument_arrays_need_no_root() {
    let with = |load: &str| format!("define void @f(ptr %array) {{ %x = {load}  call void @use(T %x)  ret void }}");
    accepts(&with("load T, ptr @constant"));
    accepts(&with("load T, ptr @variable, !invariant.load !{}"));
    rejects(&with("load T, ptr @variable"), UNROOTED);
    accepts(&with("load T, ptr %array"));
    rejects_in("1.13", &with("load T, ptr %array"), UNROOTED);
    accepts(
        "define void @f() {
           %x = call T @make()
         - %type = call T @julia.typeof(T %x)
         + %tag = load ptr, T %x
         + %type = addrspacecast ptr %tag to T
           call void @use(T %type)
           ret void
         }",
    );
}

#[test]
fn loaded_pointers_need_their_owner() {
    accepts(
        "define void @f(ptr %data) {
         + frame 2
           %x = call T @make()
         - %p = call L @julia.gc_loaded(T %x, ptr %data)
         + %p = addrspacecast ptr %data to L
         ! root 0 %x
           %y = call T @make()
           %q = load L, T %y
         ! root 1 %y
           call void @collect()
           store i8 0, L %p
           store i8 0, L %q
         + pop
           ret void
         }",
    );
}

#[test]
fn a_phi_of_bases_must_pick_as_the_derived_phi_does() {
    let with = |first: &str, later: &str| {
        format!(
            "define void @f(i1 %c) {{
             top:
             + frame 1
               %x = call T @make()
               %dx = addrspacecast T %x to D
               br label %loop
             loop:
             + %base = phi T [ {first}, %top ], [ %base, %same ], [ {later}, %other ]
               %p = phi D [ %dx, %top ], [ %next, %same ], [ %dy, %other ]
             ! root 0 %base
               %y = call T @make()
               store i8 0, D %p
               br i1 %c, label %same, label %other
             same:
               %next = getelementptr i8, D %p, i64 1
               br label %loop
             other:
               %dy = addrspacecast T %y to D
               br label %loop
             }}"
        )
    };
    accepts(&with("%x", "%y"));
    rejects(&with("%x", "%base"), UNROOTED);
    rejects(&with("null", "%y"), UNROOTED);
}

#[test]
fn a_select_needs_its_own_base_or_both_inputs() {
    let with = |roots: &str| {
        format!(
            "define void @f(i1 %c, i1 %d) {{
             + frame 2
               %x = load T, ptr @variable
               %y = load T, ptr @variable
               %dx = addrspacecast T %x to D
               %dy = addrspacecast T %y to D
               %p = select i1 %c, D %dx, D %dy
               {roots}
               call void @collect()
               store i8 0, D %p
             + pop
               ret void
             }}"
        )
    };
    accepts(&with("! root 0 %x\n! root 1 %y"));
    accepts(&with("+ %base = select i1 %c, T %x, T %y\n! root 0 %base"));
    rejects(&with("+ %base = select i1 %d, T %x, T %y\n+ root 0 %base"), UNROOTED);
    rejects(&with("+ %base = select i1 %c, T %y, T %x\n+ root 0 %base"), UNROOTED);
}

#[test]
fn a_freed_input_taints_a_phi_that_is_used() {
    let with = |last: &str| {
        format!(
            "define void @f(i1 %c) {{
             top:
               %x = call T @make()
               br i1 %c, label %side, label %join
             side:
               call void @collect()
               br label %join
             join:
               %p = phi T [ null, %top ], [ %x, %side ]
               {last}
               ret void
             }}"
        )
    };
    accepts(&with(""));
    rejects(&with("call void @pure(T %p)"), UNROOTED);
}

#[test]
fn a_walk_over_immutable_fields_is_kept_by_its_start() {
    let with = |metadata: &str| {
        format!(
            "define void @f() {{
             top:
             + frame 1
               %head = call T @make()
             ! root 0 %head
               br label %loop
             loop:
               %p = phi T [ %head, %top ], [ %next, %loop ]
               call void @use(T %p)
               %next = load T, T %p{metadata}
               br label %loop
             }}"
        )
    };
    accepts(&with(", !tbaa !2"));
    rejects(&with(""), UNROOTED);
}

#[test]
fn lanes_are_followed_one_by_one() {
    accepts(
        "define void @f(i32 %i) {
         + frame 2
           %pair = call { T, i8 } @make_pair()
           %x = extractvalue { T, i8 } %pair, 0
           %v = load <2 x T>, ptr @variable
           %w = insertelement <2 x T> %v, T %x, i32 0
           %swapped = shufflevector <2 x T> %w, <2 x T> poison, <2 x i32> <i32 1, i32 0>
           %nested = insertvalue { i8, [2 x T], <2 x T> } poison, <2 x T> %swapped, 2
         + %second = extractelement <2 x T> %v, i32 1
         ! root 0 %x
         ! root 1 %second
           call void @collect()
           %again = extractvalue { i8, [2 x T], <2 x T> } %nested, 2
           %any = extractelement <2 x T> %again, i32 %i
           call void @use(T %any)
         + pop
           ret void
         }",
    );
}

#[test]
fn a_variable_lane_is_rooted_by_a_select_on_its_index() {
    let with = |lane: u32| {
        format!(
            "define void @f(i32 %i) {{
             + frame 1
               %v = load <2 x T>, ptr @variable
               %derived = addrspacecast <2 x T> %v to <2 x D>
               %p = extractelement <2 x D> %derived, i32 %i
             + %first = extractelement <2 x T> %v, i32 0
             + %second = extractelement <2 x T> %v, i32 1
             + %frozen = freeze i32 %i
             + %is = icmp eq i32 %frozen, {lane}
             + %base = select i1 %is, T %second, T %first
             ! root 0 %base
               call void @collect()
               store i8 0, D %p
             + pop
               ret void
             }}"
        )
    };
    accepts(&with(1));
    rejects(&with(0), UNROOTED);
}

#[test]
fn a_preserve_region_needs_its_operands_up_to_its_ends() {
    accepts(
        "define void @f(i1 %c) {
         top:
         + frame 1
           %x = call T @make()
         - %token = call token (...) @llvm.julia.gc_preserve_begin(T %x)
           br i1 %c, label %inside, label %outside
         inside:
         ! root 0 %x
           call void @collect()
         - call void @llvm.julia.gc_preserve_end(token %token)
         + root 0 null
           call void @collect()
         + pop
           ret void
         outside:
         - call void @llvm.julia.gc_preserve_end(token %token)
           call void @collect()
         + pop
           ret void
         }",
    );
    rejects(
        "define void @f() {
           %x = call T @make()
           call void @collect()
         - %token = call token (...) @llvm.julia.gc_preserve_begin(T %x)
           ret void
         }",
        UNROOTED,
    );
}

#[test]
fn the_polls_of_a_gc_transition_are_safepoints() {
    accepts(
        r#"define void @f(ptr %page) {
           + frame 1
             %x = call T @make()
           ! root 0 %x
           - call void @pure(T null) [ "gc-transition"(ptr %page) ]
           + call void @julia.safepoint(ptr %page)
           + call void @pure(T null)
           + call void @julia.safepoint(ptr %page)
             call void @pure(T %x)
           + pop
             ret void
           }"#,
    );
}

#[test]
fn regions_begin_and_end_also_on_the_path_that_skips_a_poll() {
    accepts(
        r#"define void @f(ptr %page, i1 %c, T %a) {
           top:
           + frame 1
             %ended = load T, T %a
             %begun = load T, T %a
           - %first = call token (...) @llvm.julia.gc_preserve_begin(T %ended)
           - call void @llvm.julia.gc_preserve_end(token %first)
           - %second = call token (...) @llvm.julia.gc_preserve_begin(T %begun)
           - call void @collect() [ "gc-transition"(ptr %page) ]
           + br i1 %c, label %poll, label %skip
           + poll:
           ! root 0 %begun
           + call void @julia.safepoint(ptr %page)
           + br label %skip
           + skip:
           ! root 0 %begun
           + call void @collect()
           + call void @julia.safepoint(ptr %page)
           + pop
             ret void
           }"#,
    );
}

#[test]
fn phis_are_twins_though_a_back_edge_brings_only_one_an_input_that_is_known_at_once() {
    accepts(
        "define void @f(i1 %c, T %a, T %b, ptr %data) {
         top:
         + frame 1
           %x = call T @make()
         - %first = call L @julia.gc_loaded(T %x, ptr %data)
         + %first = addrspacecast ptr %data to L
           br label %outer
         outer:
         + %outer_base = phi T [ %x, %top ], [ %inner_base, %latch ]
           %outer_data = phi L [ %first, %top ], [ %inner_data, %latch ]
           br label %inner
         inner:
         + %inner_base = phi T [ %outer_base, %outer ], [ %either, %inner ]
           %inner_data = phi L [ %outer_data, %outer ], [ %next, %inner ]
           %either = select i1 %c, T %a, T %b
         - %next = call L @julia.gc_loaded(T %either, ptr %data)
         + %next = addrspacecast ptr %data to L
           br i1 %c, label %inner, label %latch
         latch:
           br i1 %c, label %outer, label %exit
         exit:
         ! root 0 %inner_base
           call void @collect()
           store i64 0, L %inner_data
         + pop
           ret void
         }",
    );
}

#[test]
fn an_object_must_last_until_it_is_taken_out_of_a_scalable_vector() {
    accepts(
        "define T @f(i64 %lane) {
         + frame 1
           %x = call T @make()
           %first = insertelement <vscale x 2 x T> poison, T %x, i64 0
           %all = shufflevector <vscale x 2 x T> %first, <vscale x 2 x T> poison, <vscale x 2 x i32> zeroinitializer
         ! root 0 %x
           call void @collect()
           %taken = extractelement <vscale x 2 x T> %all, i64 %lane
         + pop
           ret T %taken
         }",
    );
}
