; A call that may get a stack address is no tail call.
; RUN: --julia=1.12 -passes=jl-alloc-opt
; IN: @f
; COUNT: 0 @julia.gc_alloc_
; NONE: tail call

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare void @use_address(ptr)
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))

define void @f(i1 %c) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %d = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  tail call void @use_address(ptr %p)
  ret void
}
