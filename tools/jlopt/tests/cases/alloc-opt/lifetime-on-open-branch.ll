; A lifetime does not end on the branch that leaves a region open.
; RUN: -passes=jl-alloc-opt
; STORY: top: born{{( clear)?}} closed: dead first open: second use_address

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use_address(ptr)
declare void @first()
declare void @second()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f(i1 %c) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %d = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a)
  br i1 %c, label %closed, label %open
closed:
  call void @llvm.julia.gc_preserve_end(token %region)
  call void @first()
  ret void
open:
  call void @second()
  call void @use_address(ptr %p)
  unreachable
}
