; As an integer, the copy would be stored after the collection.
; RUN: -passes=jl-protect-objects,instcombine
; NEXT: i64 8, i1 true)
; NONE: load i64

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare void @collect()

declare void @llvm.memcpy.p0.p10.i64(ptr, ptr addrspace(10), i64, i1)

define void @f(ptr byval({ ptr addrspace(10), i64 }) %record, ptr addrspace(10) %object) {
  call void @llvm.memcpy.p0.p10.i64(ptr %record, ptr addrspace(10) %object, i64 8, i1 false)
  call void @collect()
  ret void
}
