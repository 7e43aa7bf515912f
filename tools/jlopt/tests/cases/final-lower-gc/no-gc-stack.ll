; A function without a GC stack is lowered too.
; RUN: --julia=1.12 -passes=jl-final-lower-gc
; NEXT: load volatile i64, ptr %page
; NEXT: call void @ijl_gc_queue_root(ptr addrspace(10) %object)

declare void @julia.safepoint(ptr)
declare void @julia.queue_gc_root(ptr addrspace(10))

define void @f(ptr %page, ptr addrspace(10) %object) noinline optnone {
  call void @julia.safepoint(ptr %page)
  call void @julia.queue_gc_root(ptr addrspace(10) %object)
  ret void
}
