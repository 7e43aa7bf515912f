; An offset from a tagged word would be neither a word nor an address.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime
; REFUSED: GcInvariant
; ERROR: a reference is used as an address

define i8 @f(ptr addrspace(10) %word) {
  %field = getelementptr i8, ptr addrspace(10) %word, i64 3
  %byte = load i8, ptr addrspace(10) %field
  ret i8 %byte
}
