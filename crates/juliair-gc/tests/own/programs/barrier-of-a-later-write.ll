; The test of memory might skip a barrier, but the one behind it belongs to the second write.
; ERROR: without a write barrier
; BARRIER: generational
define void @set(ptr addrspace(10) %parent, [1 x ptr addrspace(10)] %children, ptr addrspace(10) %other, ptr %flag) {
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store [1 x ptr addrspace(10)] %children, ptr addrspace(11) %field
  %is_replaced = load i1, ptr %flag
  br i1 %is_replaced, label %replace, label %done
replace:
  store ptr addrspace(10) %other, ptr addrspace(11) %field
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %field, ptr addrspace(10) %other)
  br label %done
done:
  ret void
}
