; A derived pointer may not be returned.
; RUN: --julia=1.10 -passes=jl-gc-invariant-verifier
; REFUSED: GcInvariant
; ERROR: in function `f`
; AT: ret ptr addrspace(11) %field

define ptr addrspace(11) @f(ptr addrspace(11) %field) {
  ret ptr addrspace(11) %field
}
