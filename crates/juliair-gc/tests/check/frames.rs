//! Pushing and popping, and unusual control flow.

use crate::support::*;

pub fn straight(lines: &str) -> String {
    format!("define void @f() {{\n{lines}\nret void\n}}")
}

#[test]
fn the_frame_is_pushed_and_popped_in_turn() {
    let push = "+ call void @julia.push_gc_frame(ptr %frame, i32 1)";
    accepts(&straight(&format!("+ frame 1\n! pop\n{push}\n! pop")));
    rejects(&straight("+ frame 1"), "exit with its frame pushed");
    rejects(&straight(&format!("+ frame 1\n{push}\n+ pop")), "pushed twice");
    rejects(&straight("+ frame 1\n+ pop\n+ pop"), "when it is not pushed");
}

#[test]
fn a_frame_protects_only_while_it_is_pushed() {
    rejects(&straight("+ frame 1\n%x = call T @make()\n+ root 0 %x\n+ pop\ncall void @use(T %x)"), UNROOTED);
    let again = "+ call void @julia.push_gc_frame(ptr %frame, i32 1)\ncall void @use(T %x)\n+ pop";
    let with = |between| straight(&format!("+ frame 1\n%x = call T @make()\n+ root 0 %x\n+ pop\n{between}\n{again}"));
    accepts(&with(""));
    rejects(&with("call void @collect()"), "freed or undefined pointers");
}

#[test]
fn a_frame_may_be_pushed_on_some_paths_only() {
    let with = |join: &str| {
        format!(
            "define void @f(i1 %c) {{
             top:
             + %frame = call ptr @julia.new_gc_frame(i32 1)
               br i1 %c, label %slow, label %join
             slow:
             ! call void @julia.push_gc_frame(ptr %frame, i32 1)
               %x = call T @make()
             ! root 0 %x
               call void @use(T %x)
               {join}
               ret void
             }}"
        )
    };
    accepts(&with("! pop\nbr label %join\njoin:"));
    rejects(&with("br label %join\njoin:\n+ pop"), "when it is not pushed");
}

#[test]
fn slots_lie_within_what_the_collector_scans() {
    rejects(&straight("+ frame 1\n+ root 1 null\n+ pop"), "beyond the end");
    let smaller = "+ %frame = call ptr @julia.new_gc_frame(i32 2)\n+ call void @julia.push_gc_frame(ptr %frame, i32 1)";
    rejects(&straight(smaller), "another size");
}

#[test]
fn an_interior_pointer_is_no_root() {
    let lines =
        "+ frame 1\n%x = call T @make()\n+ %in = getelementptr i8, T %x, i64 8\n+ root 0 %in\ncall void @use(T %x)";
    rejects(&straight(&format!("{lines}\n+ pop")), UNROOTED);
}

#[test]
fn an_invoke_is_a_safepoint_and_a_resume_an_exit() {
    accepts(
        "define void @f() personality ptr @personality {
         top:
         + frame 1
           %x = call T @make()
         ! root 0 %x
           %y = invoke T @make() to label %normal unwind label %unwind
         normal:
         ! root 0 %y
           call void @use(T %y)
         ! pop
           ret void
         unwind:
           %exception = landingpad i8 cleanup
         + pop
         ! call void @julia.push_gc_frame(ptr %frame, i32 1)
           call void @use(T %x)
         ! pop
           resume i8 %exception
         }",
    );
}

#[test]
fn a_landing_pad_drops_the_frames_of_callees() {
    rejects(
        "define void @f() personality ptr @personality {
         + frame 1
           invoke void @collect() to label %normal unwind label %unwind
         unwind:
           %exception = landingpad i8 cleanup
           call void @collect()
           br label %normal
         normal:
         + pop
           ret void
         }",
        "after a landing pad",
    );
}

#[test]
fn the_frame_and_the_stack_end_before_a_tail_call() {
    let escaped = "%cell = alloca i64\nstore ptr %cell, ptr @variable\n%x = call T @make()\nstore T %x, ptr %cell";
    accepts(&straight(&format!("+ frame 1\n{escaped}\n! pop\nmusttail call void @collect()")));
}

#[test]
fn a_region_without_an_end_is_over_before_a_tail_call() {
    let region = "%x = call T @make()\n! root 0 %x\n- %region = call token (...) @llvm.julia.gc_preserve_begin(T %x)";
    accepts(&straight(&format!("+ frame 1\n{region}\ncall void @collect()\n+ pop\nmusttail call void @collect()")));
}

#[test]
fn unreachable_blocks_are_ignored() {
    accepts(
        "define void @f() {
         top:
           br label %exit
         dead:
           %cycle = getelementptr i8, T %cycle, i64 1
           %x = call T @make()
           call void @collect()
           br label %exit
         exit:
           %p = phi T [ null, %top ], [ %x, %dead ]
           call void @use(T %p)
           ret void
         }",
    );
}

#[test]
fn what_is_used_after_a_second_return_keeps_its_slot() {
    let with = |slot: u32| {
        format!(
            "define void @f(ptr %buffer) {{
             top:
             + frame 2
               %x = call T @make()
             ! root 0 %x
               %again = call i32 @setjmp(ptr %buffer)
               %first = icmp eq i32 %again, 0
               br i1 %first, label %try, label %catch
             try:
               %y = call T @make()
             ! root {slot} %y
               call void @use(T %y)
               unreachable
             catch:
               call void @pure(T %x)
             + pop
               ret void
             }}"
        )
    };
    accepts(&with(1));
    rejects(&with(0), UNROOTED);
}

#[test]
fn a_frame_is_zeroed_before_it_gets_roots_and_not_after() {
    const ZEROING: &str = r#""julia.zeroed_when_pushed""#;
    let push = "+ call void @julia.push_gc_frame(ptr %frame, i32 1)";
    let with = |middle: &str| {
        let create = format!("+ %frame = call ptr @julia.new_gc_frame(i32 1) {ZEROING}");
        straight(&format!("{create}\n%x = call T @make()\n{middle}\ncall void @use(T %x)\n+ pop"))
    };
    accepts(&with(&format!("{push} {ZEROING}\n! root 0 %x")));
    rejects(&with(&format!("+ root 0 %x\n{push} {ZEROING}")), UNROOTED);
    rejects(&with(&format!("{push}\n+ root 0 %x")), "freed or undefined pointers");

    let in_array = |first: &str, second: &str| {
        straight(&format!(
            "- %array = alloca T
             + %frame = call ptr @julia.new_gc_frame(i32 1) {ZEROING}
             + %array = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)
               %x = call T @make()
             {first}
             {second}
               call void @read(ptr %array)
             + pop"
        ))
    };
    let (push, store) = (&format!("{push} {ZEROING}"), "store T %x, ptr %array");
    accepts(&in_array(push, store));
    rejects(&in_array(store, push), "in stack memory");
}

#[test]
fn a_catcher_without_a_frame_leaves_unwound_ones_on_the_chain() {
    rejects(
        "declare ptr @julia.get_pgcstack()
         define void @f() personality ptr @personality {
         top:
           %stack = call ptr @julia.get_pgcstack()
           invoke void @collect() to label %done unwind label %caught
         caught:
           %exception = landingpad { ptr, i32 } catch ptr null
           br label %done
         done:
           ret void
         }",
        "unwound callees",
    );
}

#[test]
fn a_region_that_begins_just_before_a_required_tail_call_ends_with_the_function() {
    accepts(
        "define T @f() {
           %x = call T @make()
         - %region = call token (...) @llvm.julia.gc_preserve_begin(T %x)
           %result = musttail call T @make()
           ret T %result
         }",
    );
}
