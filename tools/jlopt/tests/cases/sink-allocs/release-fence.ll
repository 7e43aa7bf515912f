; An object does not sink below a fence that may publish it.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use(ptr addrspace(10))
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f(i64 %x, i1 %c, ptr addrspace(10) %y) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %a
  fence release
  br i1 %c, label %slow, label %fast
slow:
  call void @use(ptr addrspace(10) %a)
  %late = load i64, ptr addrspace(10) %a
  ret i64 %late
fast:
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
