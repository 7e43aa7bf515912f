; ERROR: without a write barrier
; BARRIER: generational
declare void @llvm.masked.scatter.v2p10.v2p11(<2 x ptr addrspace(10)>, <2 x ptr addrspace(11)>, i32, <2 x i1>)

define void @set(ptr addrspace(10) %parent, ptr addrspace(10) %other, <2 x ptr addrspace(10)> %children, <2 x i1> %mask) {
  %start = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  %fields = getelementptr i64, ptr addrspace(11) %start, <2 x i64> <i64 0, i64 1>
  call void @llvm.masked.scatter.v2p10.v2p11(<2 x ptr addrspace(10)> %children, <2 x ptr addrspace(11)> %fields, i32 8, <2 x i1> %mask)
  %field = addrspacecast ptr addrspace(10) %other to ptr addrspace(11)
  store ptr addrspace(10) %parent, ptr addrspace(11) %field
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %other, ptr addrspace(11) %field, ptr addrspace(10) %parent)
  ret void
}
