; An object that never escapes is zeroed where LLVM may have deleted a store.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: i8 0, i64 24,

target triple = "x86_64-unknown-linux-gnu"
declare void @first()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 24, ptr addrspace(10) %type)
  store ptr addrspace(10) %type, ptr addrspace(10) %new
  call void @first()
  %field = load ptr addrspace(10), ptr addrspace(10) %new
  ret ptr addrspace(10) %field
}
