; Fields of the thread's state that overlap on this target are refused.
; RUN: --collector=%c/overlapping.json -passes=jl-prepare-gc
; REFUSED: Runtime
; ERROR: the cursor at 16 and the limit at 20 overlap
define void @f() {
  ret void
}
