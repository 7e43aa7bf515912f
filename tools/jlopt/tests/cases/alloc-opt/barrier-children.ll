; A barrier keeps its other children.
; RUN: --julia=1.12 -passes=jl-alloc-opt
; IN: @f
; STORY: write_barrier
; NEXT: ptr addrspace(10) %child)

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %parent, ptr addrspace(10) %child) {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %a, ptr addrspace(10) %child)
  ret void
}
