; Every kind of access is redirected.
; RUN: --julia=1.12 -passes=jl-propagate-addrspaces,adce
; NEXT: @llvm.memset.p0.i64(ptr %plain
; NEXT: memcpy.p11.p0.i64(ptr addrspace(11) %field, ptr %plain
; NONE: addrspacecast

define void @f(ptr %plain, ptr addrspace(11) %field) {
  %p = addrspacecast ptr %plain to ptr addrspace(11)
  %v = load i64, ptr addrspace(11) %p
  store i64 %v, ptr addrspace(11) %p
  atomicrmw add ptr addrspace(11) %p, i64 1 monotonic
  cmpxchg ptr addrspace(11) %p, i64 1, i64 2 monotonic monotonic
  call void @llvm.memset.p11.i64(ptr addrspace(11) %p, i8 0, i64 8, i1 false)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %field, ptr addrspace(11) %p, i64 8, i1 false)
  ret void
}

declare void @llvm.memset.p11.i64(ptr addrspace(11), i8, i64, i1)
declare void @llvm.memcpy.p11.p11.i64(ptr addrspace(11), ptr addrspace(11), i64, i1)
