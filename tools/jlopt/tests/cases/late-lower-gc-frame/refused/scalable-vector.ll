; Objects in a scalable vector cannot be rooted at a safepoint.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; AT: %many

target triple = "x86_64-unknown-linux-gnu"
declare void @first()

define void @f(ptr %memory) {
  %many = load <vscale x 2 x ptr addrspace(10)>, ptr %memory
  call void @first()
  store <vscale x 2 x ptr addrspace(10)> %many, ptr %memory
  ret void
}
