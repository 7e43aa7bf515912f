use crate::support::lower;

#[test]
fn root_arrays_behind_a_select_move_into_the_frame() {
    let lowered = lower(
        "define void @f(i1 %c) {
          %left = alloca [2 x T]
          %right = alloca [2 x T]
          %either = select i1 %c, ptr %left, ptr %right
          %a = call T @make()
          store T %a, ptr %either
          call void @fill(ptr %either)
          ret void
        }",
    );
    lowered.lacks("alloca").has("%left = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)");
    lowered.has("%right = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 2)");
}

#[test]
fn an_array_keeps_a_large_alignment_past_the_header() {
    let lowered = lower(
        "define void @f() {
          %roots = alloca T, i32 4, align 64
          call void @fill(ptr %roots)
          ret void
        }",
    );
    lowered.has("call align 64 ptr @julia.new_gc_frame(i32 10)").has("get_gc_frame_slot(ptr %gcframe, i32 6)");
}

#[test]
fn an_object_among_other_data_is_shadowed() {
    let lowered = lower(
        "define void @f() {
          %mixed = alloca { T, i64 }
          %a = call T @make()
          store T %a, ptr %mixed
          call void @fill(ptr readonly %mixed)
          ret void
        }",
    );
    lowered.has("%mixed = alloca");
    assert_eq!(lowered.story(), "frame(1) push make 0=%a fill pop");
}

#[test]
fn only_zeroing_that_comes_first_is_dropped() {
    let lowered = lower(
        "define void @f(T %a) {
          %root = alloca T
          store T null, ptr %root
          store T %a, ptr %root
          store T null, ptr %root
          call void @fill(ptr %root)
          ret void
        }",
    );
    assert_eq!(lowered.0.matches("store T null").count(), 1);
    lowered.has("store T %a, ptr %root, align 8\n  store T null");
}

#[test]
fn the_undefined_part_of_a_stored_aggregate_is_null() {
    let lowered = lower(
        "define void @f(T %a) {
          %roots = alloca [2 x T]
          %half = insertvalue [2 x T] undef, T %a, 0
          store [2 x T] %half, ptr %roots
          call void @fill(ptr %roots)
          ret void
        }",
    );
    lowered.has("insertvalue [2 x T] zeroinitializer, T %a, 0");
}

#[test]
fn an_object_in_a_copied_parameter_is_rooted() {
    lower(
        "define T @f(ptr byval({ i64, T }) %copy) {
          %field = getelementptr i8, ptr %copy, i64 8
          %x = call T @make()
          store T %x, ptr %field
          call void @first()
          %y = load T, ptr %field
          ret T %y
        }",
    )
    .has("@julia.push_gc_frame");
}

#[test]
fn a_catcher_without_roots_still_drops_the_unwound_frames() {
    lower(
        "define void @f() personality ptr @personality {
          %stack = call ptr @julia.get_pgcstack()
          invoke void @first() to label %done unwind label %caught
        caught:
          %exception = landingpad { ptr, i32 } catch ptr null
          br label %done
        done:
          ret void
        }",
    )
    .has("catch ptr null\n  call void @julia.pop_gc_frame");
}

#[test]
fn the_frame_is_popped_before_a_deoptimisation() {
    lower(
        r#"declare void @llvm.experimental.deoptimize.isVoid(...)
        define void @f() {
          %x = call T @make()
          call void @use(T %x)
          call void (...) @llvm.experimental.deoptimize.isVoid() [ "deopt"() ]
          ret void
        }"#,
    )
    .has("pop_gc_frame(ptr %gcframe)\n  call void (...) @llvm.experimental.deoptimize");
}
