; A callee-rooted parameter cannot live across a safepoint.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; AT: @first

target triple = "x86_64-unknown-linux-gnu"
declare void @use_rooted(ptr addrspace(12))
declare void @first()

define void @f(ptr addrspace(12) %object) {
  call void @first()
  call void @use_rooted(ptr addrspace(12) %object)
  ret void
}
