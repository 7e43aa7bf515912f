; An object that only a split one holds goes too.
; RUN: --julia=1.12 -passes=jl-sink-allocs,sroa,instsimplify
; IN: @f
; STORY:
; NEXT: ret i64 %x

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(i64 %x) {
  %inner = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %inner
  %outer = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) %inner, ptr addrspace(10) %outer
  %same = load ptr addrspace(10), ptr addrspace(10) %outer
  %r = load i64, ptr addrspace(10) %same
  ret i64 %r
}
