; A finalizer gets the object that later code uses.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; IN: @f
; STORY: top: slow: new make jl_gc_add_finalizer_th fast:
; NEXT: ptr addrspace(10) %a, ptr addrspace(10) %f)
; NEXT: load i64, ptr addrspace(10) %a,

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare ptr addrspace(10) @make()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @jl_gc_add_finalizer_th(ptr, ptr addrspace(10), ptr addrspace(10))

define i64 @f(i64 %x, i1 %c, ptr addrspace(10) %y) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store i64 %x, ptr addrspace(10) %a
  br i1 %c, label %slow, label %fast
slow:
  %f = call ptr addrspace(10) @make()
  call void @jl_gc_add_finalizer_th(ptr null, ptr addrspace(10) %a, ptr addrspace(10) %f)
  %late = load i64, ptr addrspace(10) %a
  ret i64 %late
fast:
  %r = load i64, ptr addrspace(10) %a
  ret i64 %r
}
