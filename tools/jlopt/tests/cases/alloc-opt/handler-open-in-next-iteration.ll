; A handler that is still open in the next iteration makes a write volatile.
; RUN: --julia=1.12 -passes=jl-alloc-opt
; IN: @f
; NEXT: store volatile i64 %i
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @first()
declare i32 @setjmp(ptr) returns_twice
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(ptr %buffer) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  br label %loop
loop:
  %i = phi i64 [ 0, %top ], [ 1, %loop ]
  store i64 %i, ptr addrspace(10) %a
  call void @first()
  %status = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %status, 0
  br i1 %is_first, label %loop, label %caught
caught:
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
