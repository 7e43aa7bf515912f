use crate::support::{lower, lower_tuned};

#[test]
fn a_path_that_throws_pushes_the_frame_itself() {
    let lowered = lower_tuned(
        "define void @f(i1 %fails) {
        top:
          br i1 %fails, label %fail, label %done
        fail:
          %error = call T @make()
          call void @throw(T %error)
          unreachable
        done:
          ret void
        }",
    );
    assert_eq!(lowered.story(), "top: frame(1) fail: push make 0=%error throw done:");
}

#[test]
fn a_slow_path_pops_before_it_joins_the_fast_one() {
    let lowered = lower_tuned(
        "define void @f(i32 %case) {
        top:
          switch i32 %case, label %done [ i32 0, label %slow  i32 1, label %slow ]
        slow:
          %a = call T @make()
          call void @use(T %a)
          br label %done
        done:
          ret void
        }",
    );
    assert_eq!(lowered.story(), "top: frame(1) slow: push make 0=%a use pop done:");
}

#[test]
fn a_loop_pushes_and_stores_once_on_the_edge_that_enters_it() {
    let text = "define i32 @f(i1 %skips, i1 %again) {
        top:
          %a = call T @make()
          br i1 %skips, label %done, label %loop
        loop:
          call void @use(T %a)
          br i1 %again, label %loop, label %done
        done:
          %result = phi i32 [ 0, %top ], [ 1, %loop ]
          ret i32 %result
        }";
    assert_eq!(lower(text).story(), "top: frame(1) push make loop: 0=%a use done: pop");
    assert_eq!(lower_tuned(text).story(), "top: frame(1) make 0: push 0=%a loop: use 1: pop done:");
}

#[test]
fn one_store_serves_both_branches_and_a_throw_clears_nothing() {
    let text = "define void @f(i1 %c) {
        top:
          %a = call T @make()
          br i1 %c, label %left, label %right
        left:
          call void @use(T %a)
          call void @first()
          ret void
        right:
          call void @use(T %a)
          call void @throw(T null)
          unreachable
        }";
    let story = "top: frame(1) push make left: 0=%a use 0=null first pop right: 0=%a use 0=null throw";
    assert_eq!(lower(text).story(), story);
    assert!(lower_tuned(text).story().ends_with("use throw"));
    let both_return = text.replace("unreachable", "ret void");
    assert_eq!(lower_tuned(&both_return).0.matches("store T %a").count(), 1);
}

#[test]
fn stack_roots_keep_the_frame_to_the_last_safepoint() {
    let lowered = lower_tuned(
        "define void @f(i1 %c, i1 %d) {
        top:
          %root = alloca T
          store T null, ptr %root
          br i1 %c, label %slow, label %done
        slow:
          call void @fill(ptr %root)
          br label %middle
        middle:
          br i1 %d, label %more, label %done
        more:
          call void @first()
          br label %done
        done:
          ret void
        }",
    );
    assert_eq!(lowered.story(), "top: frame(1) slow: push fill middle: more: first pop 0: pop done:");
}
