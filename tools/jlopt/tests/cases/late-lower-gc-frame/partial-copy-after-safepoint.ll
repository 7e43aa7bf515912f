; A copy of unknown length may leave what an earlier one wrote, which must then have had a root.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; NEXT: call void @llvm.memcpy
; NEXT: store ptr addrspace(10)
; NEXT: call void @collect()
declare ptr @julia.get_pgcstack()
declare void @collect()
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)

define ptr addrspace(10) @f(ptr addrspace(11) %first, ptr addrspace(11) %second, i64 %length) {
  %bytes = alloca [16 x i8], align 8
  %chain = call ptr @julia.get_pgcstack()
  call void @llvm.memcpy.p0.p11.i64(ptr %bytes, ptr addrspace(11) %first, i64 16, i1 false)
  call void @collect()
  call void @llvm.memcpy.p0.p11.i64(ptr %bytes, ptr addrspace(11) %second, i64 %length, i1 false)
  %object = load ptr addrspace(10), ptr %bytes
  ret ptr addrspace(10) %object
}
