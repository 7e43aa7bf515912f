; Each call of an intrinsic is checked, though an earlier one of the same function was right.
; RUN: -passes=jl-final-lower-gc
; ERROR: `julia.safepoint` is called with the wrong types
declare void @julia.safepoint(...)

define void @f(ptr %page) {
  call void (...) @julia.safepoint(ptr %page)
  call void (...) @julia.safepoint(i64 0)
  ret void
}
