; Objects in an alloca of unknown size cannot move into the frame.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; AT: %roots = alloca

target triple = "x86_64-unknown-linux-gnu"
declare void @fill(ptr)

define void @f(i32 %count, ptr addrspace(10) %a) {
  %roots = alloca ptr addrspace(10), i32 %count
  store ptr addrspace(10) %a, ptr %roots
  call void @fill(ptr %roots)
  ret void
}
