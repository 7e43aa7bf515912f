; A loop needs no poll if its counter is seen to end it soon.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-place-polls,jl-prune-polls
; IN: @up
; NONE: call void @julia.safepoint(
; IN: @down_past_zero
; NONE: call void @julia.safepoint(
; IN: @long
; COUNT: 1 call void @julia.safepoint(
; IN: @steps_over_its_limit
; COUNT: 1 call void @julia.safepoint(
; IN: @wraps_round
; COUNT: 1 call void @julia.safepoint(

define void @up(ptr "gc-thread" %thread) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, 1024
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @down_past_zero(ptr "gc-thread" %thread) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 10, %entry ], [ %next, %loop ]
  %next = add i32 %index, -3
  %again = icmp sgt i32 %next, -5
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @long(ptr "gc-thread" %thread) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, 1100
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @steps_over_its_limit(ptr "gc-thread" %thread) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %index, 2
  %again = icmp ne i64 %next, 7
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @wraps_round(ptr "gc-thread" %thread) {
entry:
  br label %loop
loop:
  %index = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %index, 1
  %again = icmp ule i8 %next, 255
  br i1 %again, label %loop, label %done
done:
  ret void
}
