; A store into the built object keeps its barrier.
; RUN: --julia=1.12 -passes=jl-sink-allocs
; IN: @f
; STORY: top: make slow: new use make write_barrier fast:
; NEXT: store atomic ptr addrspace(10) %early
; NEXT: ptr addrspace(10) %a, ptr addrspace(10) %late)

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(i1 %c) {
top:
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  %early = call ptr addrspace(10) @make()
  store ptr addrspace(10) %early, ptr addrspace(10) %a
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %a, ptr addrspace(10) %early)
  br i1 %c, label %slow, label %fast
slow:
  call void @use(ptr addrspace(10) %a)
  %late = call ptr addrspace(10) @make()
  store ptr addrspace(10) %late, ptr addrspace(10) %a
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %a, ptr addrspace(10) %late)
  ret void
fast:
  ret void
}
