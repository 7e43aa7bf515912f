; A lifetime does not end inside a region without an end.
; RUN: -passes=jl-alloc-opt
; STORY: top: born{{( clear)?}} first later: use_address

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use_address(ptr)
declare void @first()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare token @llvm.julia.gc_preserve_begin(...)

define void @f(i1 %c) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %d = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a)
  call void @first()
  br label %later
later:
  call void @use_address(ptr %p)
  ret void
}
