; References are split from 1.15 on or on request.
; RUN: --julia=1.14 -passes=jl-alloc-opt
; RUN: --julia=1.15 -passes=jl-alloc-opt<no-exact-fields>
; UNCHANGED
; RUN: --julia=1.15 -passes=jl-alloc-opt
; RUN: --julia=1.10 -passes=jl-alloc-opt<exact-fields>
; IN: @f
; STORY:
; NEXT: ret ptr addrspace(10) %x

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr addrspace(10) %x) {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) %x, ptr addrspace(10) %a
  %r = load ptr addrspace(10), ptr addrspace(10) %a
  ret ptr addrspace(10) %r
}
