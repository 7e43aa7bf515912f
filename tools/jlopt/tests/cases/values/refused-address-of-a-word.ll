; This would yield the word on the heap, and the address of the fields on the stack.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; REFUSED: GcInvariant
; ERROR: cast it to address space 11 first

declare ptr @julia.pointer_from_objref(ptr addrspace(10))

define void @f(ptr addrspace(10) %word) {
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(10) %word)
  ret void
}
