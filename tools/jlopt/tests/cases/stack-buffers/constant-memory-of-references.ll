; The references of a `Memory` of constant size go in the frame, and need no barrier.
; RUN: --julia=1.12 -passes=jl-stack-buffers,jl-gc-invariant-verifier,jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: @julia.new_gc_frame
; NONE: @julia.gc_alloc_bytes
; NONE: queue_gc_root

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
@type = external addrspace(10) global i8
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()
declare ptr addrspace(10) @make()
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

declare ptr @julia.get_pgcstack()

define ptr addrspace(10) @f(i64 %index) {
  %stack = call ptr @julia.get_pgcstack()
  %memory = call ptr addrspace(10) @julia.gc_alloc_obj(ptr @task, i64 32, ptr addrspace(10) @type)
  %header = addrspacecast ptr addrspace(10) %memory to ptr addrspace(11)
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %header)
  %data = getelementptr inbounds i8, ptr %raw, i64 16
  %place = getelementptr inbounds i8, ptr addrspace(11) %header, i64 8
  store ptr %data, ptr addrspace(11) %place, !tbaa !0
  store i64 2, ptr addrspace(11) %header
  call void @llvm.memset.p0.i64(ptr %data, i8 0, i64 16, i1 false)
  %elements = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
  %element = getelementptr ptr addrspace(10), ptr addrspace(13) %elements, i64 %index
  %child = call ptr addrspace(10) @make()
  store ptr addrspace(10) %child, ptr addrspace(13) %element
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %memory, ptr addrspace(10) %child)
  call void @collect()
  %first = load ptr addrspace(10), ptr addrspace(13) %elements
  ret ptr addrspace(10) %first
}

!0 = !{!1, !1, i64 0}
!1 = !{!"jtbaa_memoryptr", !2, i64 0}
!2 = !{!"jtbaa"}
