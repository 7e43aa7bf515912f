; Field barriers are checked from 1.14.
; RUN: --julia=1.13 --disable-dialect-check -passes=jl-gc-invariant-verifier
; UNCHANGED
; RUN: --julia=1.14 -passes=jl-gc-invariant-verifier
; REFUSED: GcInvariant
; ERROR: in function `f`
; FINDING: Field write barrier slot address space must match its declaration

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ...)

define void @f(ptr %plain, ptr addrspace(10) %object, ptr addrspace(11) %field, ptr addrspace(12) %callee, ptr addrspace(13) %loaded, <2 x ptr addrspace(11)> %fields) {
  call void (ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %object, ptr addrspace(13) %loaded, ptr addrspace(10) %object)
  ret void
}
