; Root placement cannot trace this call to its word, so it must have gone by then.
; RUN: --collector=%c/tagged.json -passes=jl-lower-words
; REFUSED: Pipeline
; ERROR: jl-expand-runtime

declare ptr addrspace(11) @juliair.fields_of(ptr addrspace(10))

define void @f(ptr addrspace(10) %word) {
  %fields = call ptr addrspace(11) @juliair.fields_of(ptr addrspace(10) %word)
  ret void
}
