; A volatile copy of a part would have SROA make bytes of that part, so the whole stays.
; RUN: --collector=%c/moving.json -passes=jl-protect-objects,sroa
; NEXT: = alloca { <2 x ptr addrspace(10)>, i64, i64 }
; NONE: alloca [24 x i8]

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare void @collect()

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

define ptr addrspace(10) @f(ptr %from) {
  %record = alloca { <2 x ptr addrspace(10)>, i64, i64 }
  call void @llvm.memcpy.p0.p0.i64(ptr %record, ptr %from, i64 32, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %record, ptr %record, i64 24, i1 true)
  call void @collect()
  %first = load ptr addrspace(10), ptr %record
  ret ptr addrspace(10) %first
}
