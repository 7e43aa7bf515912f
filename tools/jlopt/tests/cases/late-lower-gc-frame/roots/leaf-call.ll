; A call that is marked as a leaf needs no roots.
; RUN: --julia=1.15 -passes=function(jl-late-lower-gc-frame<check>)
; NONE: gc_frame
declare void @collect()
declare ptr addrspace(10) @make()
define ptr addrspace(10) @f() {
  %x = call ptr addrspace(10) @make()
  call void @collect() "gc-leaf-function"
  ret ptr addrspace(10) %x
}
