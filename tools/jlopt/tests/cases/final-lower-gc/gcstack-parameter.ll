; A marked parameter is the GC stack from 1.13.
; RUN: --julia=1.13 -passes=jl-final-lower-gc
; NEXT: store ptr %frame, ptr %given
; RUN: --julia=1.12 -passes=jl-final-lower-gc
; REFUSED: Intrinsic
; ERROR: in function `f`

declare ptr @julia.get_pgcstack()
declare ptr @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(ptr, i32)

define void @f(ptr "gcstack" %given) {
  %frame = call ptr @julia.new_gc_frame(i32 1)
  call void @julia.push_gc_frame(ptr %frame, i32 1)
  %later = call ptr @julia.get_pgcstack()
  ret void
}
