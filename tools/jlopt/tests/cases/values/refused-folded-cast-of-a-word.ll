; The cast of a constant word has folded, and its tag would stay on.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; REFUSED: GcInvariant
; ERROR: juliair.fields_of

define i64 @f() {
  %number = load i64, ptr addrspace(11) addrspacecast (ptr inttoptr (i64 4097 to ptr) to ptr addrspace(11))
  ret i64 %number
}
