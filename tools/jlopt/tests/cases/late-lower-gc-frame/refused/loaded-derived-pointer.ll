; A derived pointer that comes out of memory has no known object.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: GcInvariant
; ERROR: in function `f`
; AT: %field = load

target triple = "x86_64-unknown-linux-gnu"
declare void @read(ptr addrspace(11))

define void @f(ptr addrspace(10) %holder) {
  %field = load ptr addrspace(11), ptr addrspace(10) %holder
  call void @read(ptr addrspace(11) %field)
  ret void
}
