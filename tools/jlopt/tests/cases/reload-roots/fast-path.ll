; The fast path of an allocation has no frame, and reloads nothing.
; RUN: --collector=%c/moving.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; NEXT: allocate_slowly:
; NEXT: @julia.push_gc_frame
; NEXT: @allocate(
; NEXT: = load ptr addrspace(10)
; NEXT: @julia.pop_gc_frame
; NEXT: allocate_inline:
; NEXT: phi ptr addrspace(10)
; COUNT: 1 = load ptr addrspace(10)
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define ptr addrspace(10) @box(ptr "gc-thread" %thread, ptr addrspace(10) %content) {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store ptr addrspace(10) %content, ptr addrspace(11) %field
  ret ptr addrspace(10) %box
}
