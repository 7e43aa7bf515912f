; A zeroed object reads as zero.
; RUN: -passes=jl-alloc-opt,sroa,instsimplify
; IN: @f
; NEXT: ret i64 0

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f() {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type) allockind("alloc,zeroed")
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
