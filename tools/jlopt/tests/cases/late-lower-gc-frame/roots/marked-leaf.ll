; A call that is marked as a safepoint is one, whatever its callee says.
; RUN: --julia=1.15 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: store ptr addrspace(10) %x
; NEXT: call void @helper()
declare ptr addrspace(10) @make()
declare void @helper() "gc-leaf-function"
define ptr addrspace(10) @f() {
  %x = call ptr addrspace(10) @make()
  call void @helper() "julia.safepoint"
  ret ptr addrspace(10) %x
}
