; A small memory moves to the stack from 1.14 on.
; RUN: --julia=1.13 --disable-dialect-check -passes=jl-alloc-opt
; UNCHANGED
; RUN: --julia=1.14 -passes=jl-alloc-opt,sroa,instsimplify
; IN: @f
; NEXT: add i64 %x, 3
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare ptr addrspace(10) @julia.gc_alloc_memory(ptr, i64, ptr addrspace(10), i64, i1)
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)

define i64 @f(i64 %x) {
  %m = call ptr addrspace(10) @julia.gc_alloc_memory(ptr @task, i64 24, ptr addrspace(10) @type, i64 3, i1 false)
  %field = getelementptr i8, ptr addrspace(10) %m, i64 8
  %data = load ptr, ptr addrspace(10) %field
  %elements = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %m, ptr %data)
  store i64 %x, ptr addrspace(13) %elements
  %element = load i64, ptr addrspace(13) %elements
  %length = load i64, ptr addrspace(10) %m
  %r = add i64 %element, %length
  ret i64 %r
}
