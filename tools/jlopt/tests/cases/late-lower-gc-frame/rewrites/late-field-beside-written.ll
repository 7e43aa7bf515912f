; A store to another field does not spare a late reference its zeroing.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: @llvm.memset

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
  %field = getelementptr i8, ptr addrspace(10) %new, i64 8
  store ptr addrspace(10) null, ptr addrspace(10) %new
  %child = call ptr addrspace(10) @make()
  store ptr addrspace(10) %child, ptr addrspace(10) %field
  ret ptr addrspace(10) %new
}
