; A reference that is first written after a safepoint is zeroed.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: i64 8
; THEN: call void @llvm.memset
; NEXT: i8 0, i64 8,

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
  %field = getelementptr i8, ptr addrspace(10) %new, i64 8
  %child = call ptr addrspace(10) @make()
  store ptr addrspace(10) %child, ptr addrspace(10) %field
  ret ptr addrspace(10) %new
}
