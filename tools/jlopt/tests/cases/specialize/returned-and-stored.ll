; One that something else has too is not.
; RUN: -passes=jl-specialize
; IN: @f
; NEXT: call ptr addrspace(10) @box(i64 %x)

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
@global = external global ptr addrspace(10)
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @box(i64 %x) noinline {
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  store ptr addrspace(10) %cell, ptr @global
  ret ptr addrspace(10) %cell
}

define i64 @f(i64 %x) {
  %cell = call ptr addrspace(10) @box(i64 %x)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
