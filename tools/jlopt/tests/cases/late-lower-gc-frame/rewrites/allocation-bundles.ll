; An allocation is tagged and zeroed as its bundles say.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: @julia.gc_alloc_bytes(ptr %ptls_load, i64 32,
; NEXT: store atomic ptr addrspace(10) %type, ptr addrspace(10) %new.tag_addr unordered
; NEXT: store ptr addrspace(10) null, ptr addrspace(11)
; NEXT: i8 0, i64 16, i1 false)
; NONE: julia.gc_alloc_zeroinit

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 32, ptr addrspace(10) %type) [ "julia.gc_alloc_ptr_offsets"(i64 8), "julia.gc_alloc_zeroinit"(i64 16, i64 16) ]
  ret ptr addrspace(10) %new
}
