; An object that stays on the heap after all gets a barrier for the reference that a worker replies with.
; RUN: --julia=1.12 -passes=jl-specialize
; IN: @f
; NEXT: call void @fill.
; NEXT: store atomic ptr addrspace(10)
; NEXT: @julia.write_barrier(ptr addrspace(10) %cell

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @keep(ptr addrspace(10))
declare ptr addrspace(10) @make()
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @fill(ptr addrspace(10) %cell) noinline {
  %child = call ptr addrspace(10) @make()
  store ptr addrspace(10) %child, ptr addrspace(10) %cell
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %cell, ptr addrspace(10) %child)
  ret void
}

; The fence keeps sinking from moving the allocation.
define void @f(i1 %shares) {
top:
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 8, ptr addrspace(10) @type)
  store ptr addrspace(10) null, ptr addrspace(10) %cell
  call void @fill(ptr addrspace(10) %cell)
  br i1 %shares, label %share, label %done
share:
  fence release
  call void @keep(ptr addrspace(10) %cell)
  ret void
done:
  ret void
}
