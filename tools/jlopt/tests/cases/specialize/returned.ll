; A new object that its caller unpacks is returned as its field.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_
; NEXT: call ptr addrspace(10) @box.{{\d+}}(i64 %x, ptr %reply)
; RUN: -passes=jl-specialize
; COUNT: 1 call ptr addrspace(10) @julia.gc_alloc_obj

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @box(i64 %x) noinline {
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  ret ptr addrspace(10) %cell
}

define i64 @f(i64 %x) {
  %cell = call ptr addrspace(10) @box(i64 %x)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
