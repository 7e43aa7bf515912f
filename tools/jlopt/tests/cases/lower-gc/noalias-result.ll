; LLVM would put off a copy from a `noalias` object until after the collection that frees it.
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NONE: noalias
declare noalias ptr addrspace(10) @make()

define ptr addrspace(10) @f(ptr "gc-thread" %thread) {
  %object = call noalias ptr addrspace(10) @make()
  ret ptr addrspace(10) %object
}
