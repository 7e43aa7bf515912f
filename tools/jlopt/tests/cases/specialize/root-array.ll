; An object among the references of a struct is passed apart from it, and then as its field.
; RUN: --fact=task-ptls=168 -passes=jl-specialize,function(sroa,instsimplify,jl-late-lower-gc-frame<check>)
; IN: @f
; NONE: @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define i64 @read_first(ptr readonly %roots) noinline {
  %cell = load ptr addrspace(10), ptr %roots
  call void @collect()
  %x = load i64, ptr addrspace(10) %cell
  ret i64 %x
}

define i64 @f(i64 %x) {
top:
  %roots = alloca [1 x ptr addrspace(10)]
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %cell
  store ptr addrspace(10) %cell, ptr %roots
  %y = call i64 @read_first(ptr %roots)
  ret i64 %y
}
