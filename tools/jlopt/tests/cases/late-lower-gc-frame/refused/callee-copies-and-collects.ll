; Nothing keeps alive what a callee copies among other data on the stack, while it is still running.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; ERROR: in function `f`
; ERROR: an alloca of their own
declare void @collect()
define void @fill(ptr %out, ptr addrspace(11) %from) {
  call void @llvm.memcpy.p0.p11.i64(ptr %out, ptr addrspace(11) %from, i64 16, i1 false)
  call void @collect()
  ret void
}
define ptr addrspace(10) @f(ptr addrspace(11) %from) {
  %s = alloca { ptr addrspace(10), i64 }
  call void @fill(ptr %s, ptr addrspace(11) %from)
  %a = load ptr addrspace(10), ptr %s
  ret ptr addrspace(10) %a
}
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)
