; A leaf that may collect is refused by lowering and by the checker.
; RUN: --julia=1.15 -passes=jl-late-lower-gc-frame
; ERROR: in function `inner`
; ERROR: said never to collect
; RUN: --julia=1.15 --check-roots=%s
; ERROR: this leaf
declare ptr addrspace(10) @make()
define void @inner() "gc-leaf-function" {
  %y = call ptr addrspace(10) @make()
  ret void
}
define ptr addrspace(10) @f() {
  %x = call ptr addrspace(10) @make()
  call void @inner()
  ret ptr addrspace(10) %x
}
