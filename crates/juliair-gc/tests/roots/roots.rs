use crate::support::lower;

#[test]
fn objects_that_never_meet_share_a_slot_and_a_dead_one_is_cleared() {
    let lowered = lower(
        "define void @f() {
          %a = call T @make()
          call void @use(T %a)
          %b = call T @make()
          call void @use(T %b)
          call void @first()
          ret void
        }",
    );
    assert_eq!(lowered.story(), "frame(1) push make 0=%a use 0=null make 0=%b use 0=null first pop");
}

#[test]
fn arguments_constants_and_callee_rooted_objects_need_no_frame() {
    let lowered = lower(
        "define T @f(T %argument) {
          %global = load T, ptr @constant
          %field = load T, T %argument, !invariant.load !0
          %new = call T @make()
          %rooted = addrspacecast T %new to C
          call void @use_rooted(C %rooted)
          call void @use(T %global)
          ret T %field
        }",
    );
    assert_eq!(lowered.story(), "make use_rooted use");
}

#[test]
fn an_immutable_field_is_rooted_only_once_its_holder_is_dead() {
    let lowered = lower(
        "define T @f() {
          %holder = call T @make()
          %field = load T, T %holder, !invariant.load !0
          call void @use(T %holder)
          call void @first()
          ret T %field
        }",
    );
    assert_eq!(lowered.story(), "frame(1) push make 0=%holder use 0=%field first pop");
}

#[test]
fn a_phi_of_interior_pointers_roots_the_start_of_its_object() {
    let lowered = lower(
        "define void @f(i1 %again) {
        top:
          %a = call T @make()
          %start = addrspacecast T %a to D
          br label %loop
        loop:
          %cursor = phi D [ %start, %top ], [ %next, %loop ]
          call void @read(D %cursor)
          %b = call T @make()
          %other = addrspacecast T %b to D
          %next = getelementptr i8, D %other, i64 8
          br i1 %again, label %loop, label %done
        done:
          ret void
        }",
    );
    lowered.has("%gclift = phi T [ %a, %top ], [ %b, %loop ]");
    assert_eq!(lowered.story(), "top: frame(1) push make loop: 0=%gclift read 0=null make done: pop");
}

#[test]
fn a_variable_lane_roots_the_object_of_that_lane() {
    let lowered = lower(
        "define void @f(i32 %lane) {
          %both = call <2 x T> @make_two()
          %starts = addrspacecast <2 x T> %both to <2 x D>
          %fields = getelementptr i8, <2 x D> %starts, i64 8
          %field = extractelement <2 x D> %fields, i32 %lane
          call void @read(D %field)
          ret void
        }",
    );
    lowered.has("%gclift = select i1");
    assert_eq!(lowered.story(), "frame(1) push make_two 0=%gclift read pop");
}

#[test]
fn the_collector_never_reads_undef() {
    let lowered = lower(
        "define T @f(i1 %has) {
        top:
          br i1 %has, label %get, label %join
        get:
          %a = call T @make()
          br label %join
        join:
          %maybe = phi T [ %a, %get ], [ undef, %top ]
          call void @first()
          ret T %maybe
        }",
    );
    lowered.has("%gclift = phi T [ %a, %get ], [ null, %top ]").has("store T %gclift");
}

#[test]
fn a_compared_address_is_not_given_to_the_other_object() {
    let lowered = lower(
        "define i1 @f() {
          %a = call T @make()
          %b = call T @make()
          %same = icmp eq T %a, %b
          ret i1 %same
        }",
    );
    assert_eq!(lowered.story(), "frame(1) push make 0=%a make pop");
}

#[test]
fn a_region_that_both_branches_end_is_closed_after_them() {
    let text = |other_end| {
        format!(
            "define void @f(i1 %c) {{
            top:
              %a = call T @make()
              %region = call token (...) @llvm.julia.gc_preserve_begin(T %a)
              br i1 %c, label %left, label %right
            left:
              call void @llvm.julia.gc_preserve_end(token %region)
              call void @first()
              br label %join
            right:
              {other_end}
              br label %join
            join:
              call void @second()
              ret void
            }}"
        )
    };
    let ended = lower(&text("call void @llvm.julia.gc_preserve_end(token %region)"));
    assert_eq!(ended.story(), "top: make left: first right: join: second");
    // Freed during `first`, the object would dangle when the join stores it.
    let unended = lower(&text(""));
    assert_eq!(unended.story(), "top: frame(1) push make left: 0=%a first right: join: 0=%a second pop");
}

#[test]
fn a_value_used_only_after_a_second_return_keeps_its_slot() {
    let lowered = lower(
        "define T @f(ptr %buffer) {
        top:
          %a = call T @make()
          %jumped = call i32 @setjmp(ptr %buffer)
          %is_first = icmp eq i32 %jumped, 0
          br i1 %is_first, label %try, label %catch
        try:
          %b = call T @make()
          call void @use(T %b)
          ret T null
        catch:
          ret T %a
        }",
    );
    assert_eq!(lowered.story(), "top: frame(2) push make 0=%a setjmp try: make 1=%b use pop catch: pop");
}

#[test]
fn a_second_return_counts_though_its_callee_never_collects() {
    let lowered = lower(
        "declare i32 @ijl_pop_handler_noexcept() returns_twice
        define void @f() {
          %a = call T @make()
          %jumped = call i32 @ijl_pop_handler_noexcept()
          call void @use(T %a)
          %b = call T @make()
          call void @use(T %b)
          ret void
        }",
    );
    lowered.has("@julia.new_gc_frame(i32 2)");
}

#[test]
fn data_at_a_constant_address_keeps_its_owner() {
    let lowered = lower(
        "declare L @julia.gc_loaded(T, ptr)
        @data = global i64 0
        define i64 @f(i1 %c, ptr %elsewhere) {
          %a = call T @make()
          %b = call T @make()
          %of_a = call L @julia.gc_loaded(T %a, ptr @data)
          %of_b = call L @julia.gc_loaded(T %b, ptr %elsewhere)
          %either = select i1 %c, L %of_a, L %of_b
          %other = call T @make()
          %read = load i64, L %either
          ret i64 %read
        }",
    );
    lowered.has("%gclift = select i1 %c, T %a, T %b").has("store T %gclift");
}

#[test]
fn a_lane_may_be_named_by_a_wide_index_or_lie_beyond_its_vector() {
    let with_index = |index: &str| {
        lower(&format!(
            "declare void @use_both(<2 x D>)
            define void @f(<2 x D> %old, i128 %lane) {{
              %a = call T @make()
              %inside = addrspacecast T %a to D
              %both = insertelement <2 x D> %old, D %inside, i128 {index}
              %other = call T @make()
              call void @use_both(<2 x D> %both)
              ret void
            }}"
        ))
    };
    with_index("%lane").has("icmp eq i128").has("store T %gclift");
    with_index("2").lacks("store T");
}

#[test]
fn an_invoke_is_a_safepoint_and_its_pad_relinks_the_frame() {
    let lowered = lower(
        "define T @f() personality ptr @personality {
        top:
          %a = call T @make()
          invoke void @first() to label %done unwind label %pad
        done:
          ret T %a
        pad:
          %caught = landingpad { ptr, i32 } cleanup
          call void @use(T %a)
          resume { ptr, i32 } %caught
        }",
    );
    assert_eq!(lowered.story(), "top: frame(1) push make 0=%a first done: pop pad: pop push use pop");
}

#[test]
fn the_frame_is_popped_before_musttail_and_no_other_call_stays_tail() {
    let lowered = lower(
        "define void @f() {
          %a = call T @make()
          %unended = call token (...) @llvm.julia.gc_preserve_begin(T %a)
          tail call void @use(T %a)
          musttail call void @first()
          ret void
        }",
    );
    assert_eq!(lowered.story(), "frame(1) push make 0=%a use pop first");
    lowered.lacks("tail call void @use");
}

#[test]
fn unreachable_code_is_rewritten_and_roots_nothing() {
    let lowered = lower(
        "define void @f() {
        top:
          ret void
        dead:
          %cycle = getelementptr i8, D %cycle, i64 1
          %a = call T @make()
          %region = call token (...) @llvm.julia.gc_preserve_begin(T %a)
          call void @read(D %cycle)
          br label %dead
        }",
    );
    assert_eq!(lowered.story(), "top: dead: make read");
}
