; A select of objects becomes one of their fields.
; RUN: --julia=1.12 -passes=jl-sink-allocs,sroa,instsimplify
; IN: @f
; NEXT: select i1 %c, i64 1, i64 2
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(i1 %c) {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %a
  %b = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 2, ptr addrspace(10) %b
  %m = select i1 %c, ptr addrspace(10) %a, ptr addrspace(10) %b
  %r = load i64, ptr addrspace(10) %m
  ret i64 %r
}
