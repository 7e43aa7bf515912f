; All uses after an escape see one object.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; IN: @f
; STORY: top: slow: new use use fast:
; NEXT: store i64 5, ptr addrspace(10) %a

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use(ptr addrspace(10))
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(i64 %x, i1 %c, ptr addrspace(10) %y) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %a
  br i1 %c, label %slow, label %fast
slow:
  call void @use(ptr addrspace(10) %a)
  store i64 5, ptr addrspace(10) %a
  call void @use(ptr addrspace(10) %a)
  %late = load i64, ptr addrspace(10) %a
  ret i64 %late
fast:
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
