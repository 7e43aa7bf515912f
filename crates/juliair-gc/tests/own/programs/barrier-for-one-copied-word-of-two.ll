; ERROR: without a write barrier
; BARRIER: generational
define void @set(ptr addrspace(10) %parent, [2 x ptr addrspace(10)] %children, i1 %is_short) {
  %variable = alloca [2 x ptr addrspace(10)]
  store [2 x ptr addrspace(10)] %children, ptr %variable
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  %length = select i1 %is_short, i64 8, i64 16
  call void @llvm.memcpy.p11.p0.i64(ptr addrspace(11) %field, ptr %variable, i64 %length, i1 false)
  %first = extractvalue [2 x ptr addrspace(10)] %children, 0
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %field, ptr addrspace(10) %first)
  ret void
}
