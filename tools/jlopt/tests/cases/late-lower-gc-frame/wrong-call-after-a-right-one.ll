; Each call of an intrinsic is checked, though an earlier one of the same function was right.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; ERROR: `julia.write_barrier` is called with the wrong types
declare void @julia.write_barrier(ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %parent, ptr addrspace(10) %child) {
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, i64 0)
  ret void
}
