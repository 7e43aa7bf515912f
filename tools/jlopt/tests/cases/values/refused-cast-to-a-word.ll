; With its low bit set, this object would pass for an immediate.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime
; REFUSED: GcInvariant
; ERROR: juliair.word_of

define ptr addrspace(10) @f(i64 %address) {
  %bits = or i64 %address, 1
  %raw = inttoptr i64 %bits to ptr
  %word = addrspacecast ptr %raw to ptr addrspace(10)
  ret ptr addrspace(10) %word
}
