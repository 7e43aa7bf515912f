; An operation has no address.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-lower-words
; REFUSED: Intrinsic
; ERROR: is not called by a plain `call`

declare i64 @juliair.word_tag(ptr addrspace(10))

define ptr @f() {
  ret ptr @juliair.word_tag
}
