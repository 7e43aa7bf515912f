; Each lane may have another tag.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime
; REFUSED: GcInvariant
; ERROR: a vector of references is cast

define void @f(<2 x ptr addrspace(10)> %words) {
  %fields = addrspacecast <2 x ptr addrspace(10)> %words to <2 x ptr addrspace(11)>
  ret void
}
