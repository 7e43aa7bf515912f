; Only `strong` rejects a GEP of an object.
; RUN: --julia=1.12 -passes=jl-gc-invariant-verifier
; UNCHANGED
; RUN: --julia=1.12 -passes=jl-gc-invariant-verifier<strong>
; REFUSED: GcInvariant
; ERROR: in function `f`
; FINDING: GC tracked values may not appear in GEP expressions

define void @f(ptr %plain, ptr addrspace(10) %object, ptr addrspace(11) %field, ptr addrspace(12) %callee, ptr addrspace(13) %loaded, <2 x ptr addrspace(11)> %fields) {
  getelementptr i8, ptr addrspace(10) %object, i64 8
  ret void
}
