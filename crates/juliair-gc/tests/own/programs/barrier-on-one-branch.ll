; BARRIER: generational
; ERROR: without a write barrier
define void @set(ptr addrspace(10) %parent, ptr addrspace(10) %child, i1 %flag) {
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  br i1 %flag, label %barrier, label %done
barrier:
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %field, ptr addrspace(10) %child)
  br label %done
done:
  ret void
}
