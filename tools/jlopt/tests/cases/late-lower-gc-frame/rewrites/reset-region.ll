; An allocation stays marked as in a reset region.
; RUN: --julia=1.15 --fact=task-ptls=208 -passes=jl-late-lower-gc-frame
; IN: @f
; NEXT: @julia.gc_alloc_bytes({{.*}}!julia.reset_region

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type), !julia.reset_region !0
  ret ptr addrspace(10) %new
}

!0 = !{}
