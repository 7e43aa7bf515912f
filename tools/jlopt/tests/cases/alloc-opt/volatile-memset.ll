; A volatile `memset` still happens.
; RUN: -passes=jl-alloc-opt
; IN: @f
; NEXT: i8 7, i64 8, i1 true)
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @llvm.memset.p10.i64(ptr addrspace(10), i8, i64, i1)

define void @f() {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  call void @llvm.memset.p10.i64(ptr addrspace(10) %a, i8 7, i64 8, i1 true)
  ret void
}
