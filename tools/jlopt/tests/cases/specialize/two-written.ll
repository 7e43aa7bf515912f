; Each of two objects that one call writes has its own memory for the reply.
; RUN: -passes=jl-specialize
; IN: @f
; COUNT: 2 = alloca [1 x i64]
; NONE: @julia.gc_alloc_obj

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define void @fill(ptr addrspace(10) %first, ptr addrspace(10) %second) noinline {
  call void @collect()
  store i64 1, ptr addrspace(10) %first
  store i64 2, ptr addrspace(10) %second
  ret void
}

define i64 @f() {
  %first = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %second = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  call void @fill(ptr addrspace(10) %first, ptr addrspace(10) %second)
  %x = load i64, ptr addrspace(10) %first
  %y = load i64, ptr addrspace(10) %second
  %difference = sub i64 %x, %y
  ret i64 %difference
}
