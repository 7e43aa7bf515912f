; A 32-bit target has room for two tag bits, and none for a float.
; RUN: --collector=%c/small-integers.json -passes=jl-lower-gc<check>
; NEXT: shl i32 %number, 2
; NEXT: and i32 {{.*}}, 3
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-expand-runtime
; RUN: --collector=%c/tagged.json -passes=jl-lower-words
; REFUSED: Target
; ERROR: pointers with a 3-bit tag cannot go with a granule of 4 bytes on a 32-bit target
; RUN: --collector=%c/nan-boxed.json -passes=jl-lower-gc
; REFUSED: Target
; ERROR: NaN-boxed words cannot go with a 32-bit target

target datalayout = "e-p:32:32"

declare ptr addrspace(10) @juliair.box(i32, i32)
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)

define ptr addrspace(10) @box(i32 %number) {
  %word = call ptr addrspace(10) @juliair.box(i32 %number, i32 2)
  ret ptr addrspace(10) %word
}

define void @set(ptr "gc-thread" %thread, ptr addrspace(10) %cell, ptr addrspace(10) %word) {
  %field = addrspacecast ptr addrspace(10) %cell to ptr addrspace(11)
  store ptr addrspace(10) %word, ptr addrspace(11) %field
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(
      ptr addrspace(10) %cell, ptr addrspace(11) %field, ptr addrspace(10) %word)
  ret void
}
