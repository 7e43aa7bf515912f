; A reference that is stored inside a region stays in a root.
; RUN: --julia=1.15 -passes=jl-alloc-opt,sroa,instsimplify
; IN: @f
; NEXT: alloca ptr addrspace(10)
; NEXT: store volatile ptr addrspace(10) %x
; COUNT: 0 @julia.gc_alloc_

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare ptr addrspace(10) @make()
declare void @first()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f() {
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a)
  %x = call ptr addrspace(10) @make()
  store ptr addrspace(10) %x, ptr addrspace(10) %a
  call void @first()
  call void @llvm.julia.gc_preserve_end(token %region)
  ret void
}
