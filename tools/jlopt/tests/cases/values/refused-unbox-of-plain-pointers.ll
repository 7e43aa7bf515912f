; Plain pointers have no payload.
; RUN: --collector=%c/pointers.json -passes=jl-prepare-gc
; RUN: --collector=%c/pointers.json -passes=jl-expand-runtime
; RUN: --collector=%c/pointers.json -passes=jl-lower-words
; REFUSED: UnsupportedInput
; ERROR: needs word tags, which plain pointers lack

declare i64 @juliair.unbox(ptr addrspace(10))

define i64 @f(ptr addrspace(10) %word) {
  %number = call i64 @juliair.unbox(ptr addrspace(10) %word)
  ret i64 %number
}
