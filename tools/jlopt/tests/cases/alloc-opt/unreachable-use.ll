; An unreachable use is rewritten too.
; RUN: --julia=1.12 -passes=jl-alloc-opt
; RUN: --julia=1.12 -passes=jl-sink-allocs
; IN: @f
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i64 @f() {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %a
  ret i64 0
never:
  %r = load i64, ptr addrspace(10) %a
  %b = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %s = load i64, ptr addrspace(10) %b
  br label %never
}
