; The slot that replaces an object keeps a plugin's metadata. From JuliaLang/julia#60695.
; RUN: --julia=1.12 -passes=function(AllocOpt)
; NEXT: %o = alloca [2 x i64], align 16, !plugin.note
; NONE: call ptr addrspace(10) @julia.gc_alloc_obj
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare void @use(ptr)
define void @moved(ptr %task, ptr addrspace(10) %type) {
  %stack = call ptr @julia.get_pgcstack()
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type), !plugin.note !0
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  call void @use(ptr %p) [ "jl_roots"(ptr addrspace(10) %o) ]
  ret void
}
!0 = !{!"keep"}
