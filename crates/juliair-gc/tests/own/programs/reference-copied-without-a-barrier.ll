; BARRIER: generational
; ERROR: without a write barrier
define ptr addrspace(10) @assign(ptr addrspace(10) %target, ptr addrspace(10) %source) {
  %from = addrspacecast ptr addrspace(10) %source to ptr addrspace(11)
  %to = addrspacecast ptr addrspace(10) %target to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %to, ptr addrspace(11) %from, i64 16, i1 false)
  %first = load ptr addrspace(10), ptr addrspace(11) %from
  ret ptr addrspace(10) %first
}
