; A callee replies with what it writes, and makes the object only where it throws it.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_
; NEXT: call void @bump.{{\d+}}(i1 %fails, i64 %x, ptr %reply)
; NEXT: load i64, ptr %reply
; RUN: -passes=jl-specialize
; NEXT: define internal void @bump.
; NEXT: fail:
; NEXT: @julia.gc_alloc_obj
; NEXT: @throw
; COUNT: 1 = call ptr addrspace(10) @julia.gc_alloc_obj

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @throw(ptr addrspace(10)) noreturn

define void @bump(ptr addrspace(10) %cell, i1 %fails) noinline {
top:
  %x = load i64, ptr addrspace(10) %cell
  %y = add i64 %x, 1
  store i64 %y, ptr addrspace(10) %cell
  br i1 %fails, label %fail, label %pass
fail:
  call void @throw(ptr addrspace(10) %cell)
  unreachable
pass:
  ret void
}

define i64 @f(i64 %x, i1 %fails) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  call void @bump(ptr addrspace(10) %cell, i1 %fails)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
