; Deriving and storing objects is allowed.
; RUN: --julia=1.12 -passes=jl-gc-invariant-verifier<strong>
; UNCHANGED

define void @f(ptr %plain, ptr addrspace(10) %object, ptr addrspace(11) %field, ptr addrspace(12) %callee, ptr addrspace(13) %loaded, <2 x ptr addrspace(11)> %fields) {
  %derived = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %slot = getelementptr i8, ptr addrspace(11) %derived, i64 8
  store ptr addrspace(10) %object, ptr addrspace(11) %slot
  %element = load ptr addrspace(10), ptr addrspace(13) %loaded
  ret void
}
