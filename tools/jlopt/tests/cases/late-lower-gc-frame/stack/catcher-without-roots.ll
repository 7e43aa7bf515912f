; A catcher without roots still drops the unwound frames.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: catch ptr null
; THEN: call void @julia.pop_gc_frame

target triple = "x86_64-unknown-linux-gnu"
declare void @first()
declare i32 @personality(...)
declare ptr @julia.get_pgcstack()

define void @f() personality ptr @personality {
  %stack = call ptr @julia.get_pgcstack()
  invoke void @first() to label %done unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}
