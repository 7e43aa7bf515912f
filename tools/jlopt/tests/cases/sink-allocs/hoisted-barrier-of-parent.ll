; A hoisted barrier stays with its parent.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; IN: @f
; NEXT: @julia.write_barrier(ptr addrspace(10) %a, ptr addrspace(10) %old)
; COUNT: 1 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use(ptr addrspace(10))
declare i1 @again()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %old, i1 %c) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) null, ptr addrspace(10) %a
  br i1 %c, label %before, label %exit
before:
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %a, ptr addrspace(10) %old)
  br label %loop
loop:
  call void @use(ptr addrspace(10) %a)
  store ptr addrspace(10) %old, ptr addrspace(10) %a
  %more = call i1 @again()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
