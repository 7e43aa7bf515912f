; A `musttail` call cannot have an argument that needs a root.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; AT: musttail

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))

define void @f(ptr addrspace(10) %old) {
  %a = call ptr addrspace(10) @make()
  musttail call void @use(ptr addrspace(10) %a)
  ret void
}
