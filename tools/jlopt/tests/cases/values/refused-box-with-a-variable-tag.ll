; A word tag that is computed might be an object's.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; REFUSED: Intrinsic
; ERROR: a word tag is not a constant

declare ptr addrspace(10) @juliair.box(i64, i64)

define ptr addrspace(10) @f(i64 %tag) {
  %word = call ptr addrspace(10) @juliair.box(i64 0, i64 %tag)
  ret ptr addrspace(10) %word
}
