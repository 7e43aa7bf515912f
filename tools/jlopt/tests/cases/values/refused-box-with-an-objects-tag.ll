; Such a word would get no root, and the collector would follow it.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime
; REFUSED: Intrinsic
; ERROR: no immediate has the word tag 3

declare ptr addrspace(10) @juliair.box(i64, i64)

define ptr addrspace(10) @f(i64 %number) {
  %word = call ptr addrspace(10) @juliair.box(i64 %number, i64 3)
  ret ptr addrspace(10) %word
}
