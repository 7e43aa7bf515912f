; BARRIER: generational
; ERROR: without a write barrier
define void @set(ptr addrspace(10) %pair, ptr addrspace(10) %left, ptr addrspace(10) %right) {
  %fields = addrspacecast ptr addrspace(10) %pair to ptr addrspace(11)
  %half = insertvalue { ptr addrspace(10), ptr addrspace(10) } zeroinitializer, ptr addrspace(10) %left, 0
  %whole = insertvalue { ptr addrspace(10), ptr addrspace(10) } %half, ptr addrspace(10) %right, 1
  store { ptr addrspace(10), ptr addrspace(10) } %whole, ptr addrspace(11) %fields
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %pair, ptr addrspace(11) %fields, ptr addrspace(10) %left)
  ret void
}
