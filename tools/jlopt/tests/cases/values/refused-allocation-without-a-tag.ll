; Where 0 is no object's word tag, an allocation must name one.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime
; REFUSED: Intrinsic
; ERROR: no object has the word tag 0

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define ptr addrspace(10) @f(ptr "gc-thread" %thread) {
  %word = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  ret ptr addrspace(10) %word
}
