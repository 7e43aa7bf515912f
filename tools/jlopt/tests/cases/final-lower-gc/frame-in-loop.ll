; A frame that is made in a loop does not grow the stack.
; RUN: --julia=1.12 -passes=jl-final-lower-gc
; NEXT: = alloca
; NEXT: loop:
; NEXT: @llvm.memset

declare ptr @julia.new_gc_frame(i32)

define void @f() {
entry:
  br label %loop
loop:
  %frame = call ptr @julia.new_gc_frame(i32 1)
  br label %loop
}
