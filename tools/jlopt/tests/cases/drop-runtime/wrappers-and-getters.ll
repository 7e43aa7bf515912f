; Wrappers and unused getters are dropped.
; RUN: --julia=1.12 -passes=jl-late-gc-cleanup
; REFUSED: UnsupportedInput
; RUN: --julia=1.12 -passes=jl-drop-runtime,jl-late-gc-cleanup
; NEXT: call void @device_library
; NONE: %stack
; NONE: jfptr

declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @device_library()

define void @kernel() {
  %stack = call ptr @julia.get_pgcstack()
  call void @device_library()
  ret void
}

define void @jfptr_kernel() {
  call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) null)
  ret void
}
