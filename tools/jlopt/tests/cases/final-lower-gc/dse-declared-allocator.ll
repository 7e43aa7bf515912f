; Stores that only the collector reads survive, though the allocator is declared with Julia's own attributes.
; RUN: --julia=1.12 -passes=jl-final-lower-gc,dse
; NEXT: store ptr addrspace(10) null, ptr addrspace(10) %parent
; NEXT: %parent, ptr %slot
; NEXT: %child = call

declare ptr @julia.get_pgcstack()
declare ptr @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(ptr, i32)
declare ptr @julia.get_gc_frame_slot(ptr, i32)
declare void @julia.pop_gc_frame(ptr)
declare ptr addrspace(10) @ijl_gc_small_alloc(ptr, i32, i32, i64) nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
declare ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64)

define ptr addrspace(10) @f(ptr %thread) {
  %stack = call ptr @julia.get_pgcstack()
  %frame = call ptr @julia.new_gc_frame(i32 1)
  call void @julia.push_gc_frame(ptr %frame, i32 1)
  %parent = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 8, i64 7)
  store ptr addrspace(10) null, ptr addrspace(10) %parent
  %slot = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 0)
  store ptr addrspace(10) %parent, ptr %slot
  %child = call ptr addrspace(10) @julia.gc_alloc_bytes(ptr %thread, i64 8, i64 7)
  store ptr addrspace(10) %child, ptr addrspace(10) %parent
  call void @julia.pop_gc_frame(ptr %frame)
  ret ptr addrspace(10) %parent
}
