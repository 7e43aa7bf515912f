; Cleanup lists all that needs the collector.
; RUN: --julia=1.13 -passes=jl-late-gc-cleanup
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; FINDING: it uses the task's GC stack
; FINDING: it allocates an object
; FINDING: it stores a reference into an object
; FINDING: it switches the thread's GC state

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare void @device_library()

define void @f(ptr "gcstack" %stack) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %stack, i64 8, ptr addrspace(10) null)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %new, ptr addrspace(10) %new)
  call void @device_library() [ "gc-transition"() ]
  ret void
}
