; Intrinsics are renamed and merged.
; RUN: --julia=1.12 -passes=jl-remove-addrspaces
; NONE: addrspace({{1[0-3]}})
; COUNT: 3 @llvm.memset.p0.i64
; COUNT: 1 declare

declare void @llvm.memset.p11.i64(ptr addrspace(11), i8, i64, i1)
declare void @llvm.memset.p13.i64(ptr addrspace(13), i8, i64, i1)

define void @f(ptr addrspace(11) %a, ptr addrspace(13) %b) {
  call void @llvm.memset.p11.i64(ptr addrspace(11) %a, i8 0, i64 8, i1 false)
  call void @llvm.memset.p13.i64(ptr addrspace(13) %b, i8 0, i64 8, i1 false)
  ret void
}
