; Violations are listed in order.
; RUN: --julia=1.12 -passes=jl-gc-invariant-verifier
; REFUSED: GcInvariant
; ERROR: in function `f`
; FINDING: Illegal inttoptr
; FINDING: Illegal ptrtoint

define void @f(ptr %plain, ptr addrspace(10) %object, ptr addrspace(11) %field, ptr addrspace(12) %callee, ptr addrspace(13) %loaded, <2 x ptr addrspace(11)> %fields) {
  %a = inttoptr i64 8 to ptr addrspace(10)
  %b = ptrtoint ptr addrspace(10) %a to i64
  ret void
}
