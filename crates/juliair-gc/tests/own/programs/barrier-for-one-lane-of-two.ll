; ERROR: without a write barrier
; BARRIER: generational
define void @set(ptr addrspace(10) %parent, <2 x ptr addrspace(10)> %children) {
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store <2 x ptr addrspace(10)> %children, ptr addrspace(11) %field, align 8
  %first = extractelement <2 x ptr addrspace(10)> %children, i64 0
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %field, ptr addrspace(10) %first)
  ret void
}
