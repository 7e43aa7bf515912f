; A wrong call of the allocator is an error that changes nothing.
; RUN: --julia=1.12 -passes=jl-alloc-opt
; RUN: --julia=1.12 -passes=jl-sink-allocs
; REFUSED: Intrinsic
; ERROR: in function `f`
; ERROR: %wrong

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @f() {
  %fine = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %wrong = call ptr addrspace(10) @julia.gc_alloc_obj(i64 8)
  ret void
}
