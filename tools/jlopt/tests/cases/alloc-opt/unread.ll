; An unread object goes with its barriers, its regions and what only it held.
; RUN: --disable-dialect-check -passes=jl-alloc-opt
; IN: @f
; STORY:
; NEXT: ret ptr addrspace(10) @type
; NONE: store

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr addrspace(10) @julia.typeof(ptr addrspace(10))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @julia.write_barrier(ptr addrspace(10), ...)

define ptr addrspace(10) @f() {
  %inner = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 1, ptr addrspace(10) %inner
  %outer = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) %inner, ptr addrspace(10) %outer
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %outer, ptr addrspace(10) %inner)
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %inner)
  call void @llvm.julia.gc_preserve_end(token %region)
  %type = call ptr addrspace(10) @julia.typeof(ptr addrspace(10) %outer)
  ret ptr addrspace(10) %type
}
