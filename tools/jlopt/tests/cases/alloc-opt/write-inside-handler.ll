; A write inside a handler survives the jump.
; RUN: -passes=jl-alloc-opt,sroa,instsimplify
; IN: @f
; NEXT: store volatile i64 2
; NEXT: load volatile i64
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @first()
declare i32 @setjmp(ptr) returns_twice
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(ptr %buffer) {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %a
  %returned = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %returned, 0
  br i1 %is_first, label %try, label %catch
try:
  store i64 2, ptr addrspace(10) %a
  call void @first()
  ret i64 0
catch:
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
