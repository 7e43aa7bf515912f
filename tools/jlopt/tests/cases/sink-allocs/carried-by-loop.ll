; A loop carries fields and allocates once.
; RUN: --julia=1.12 -passes=jl-sink-allocs,sroa,instsimplify
; IN: @f
; STORY: top: loop: again body: exit: new
; NEXT: phi i64 [ 0, %top ], [ %new, %body ]

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare i1 @again()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f() {
top:
  %start = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 0, ptr addrspace(10) %start
  br label %loop
loop:
  %box = phi ptr addrspace(10) [ %start, %top ], [ %next, %body ]
  %more = call i1 @again()
  br i1 %more, label %body, label %exit
body:
  %old = load i64, ptr addrspace(10) %box
  %new = add i64 %old, 1
  %next = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %new, ptr addrspace(10) %next
  br label %loop
exit:
  ret ptr addrspace(10) %box
}
