; Barriers test only children that may be young.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: %child.tag = load
; NONE: %global.tag
; COUNT: 2 @julia.queue_gc_root

target triple = "x86_64-unknown-linux-gnu"
@constant = external constant ptr addrspace(10)
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(ptr %task, ptr addrspace(10) %old, ptr addrspace(10) %child) {
  %global = load ptr addrspace(10), ptr @constant
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %old, ptr addrspace(10) %global, ptr addrspace(10) %old)
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %global)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %new, ptr addrspace(10) %child)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %old, ptr addrspace(10) %global, ptr addrspace(10) %child)
  ret void
}
