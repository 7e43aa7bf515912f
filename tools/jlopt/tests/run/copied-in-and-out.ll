; A reference waits on the stack between two copies, and nothing loads it. SROA would make its part of the struct bytes.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)
declare void @llvm.memcpy.p11.p0.i64(ptr addrspace(11), ptr, i64, i1)

define i64 @test(i64 %n) {
  %s = alloca { { i64, i64 }, { ptr addrspace(10), i64 } }
  %part = getelementptr i8, ptr %s, i64 8
  %from = call ptr addrspace(10) @box(i64 %n)
  %source = addrspacecast ptr addrspace(10) %from to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr %part, ptr addrspace(11) %source, i64 16, i1 false)
  call void @collect()
  %new = call ptr addrspace(10) @box(i64 0)
  %target = addrspacecast ptr addrspace(10) %new to ptr addrspace(11)
  call void @llvm.memcpy.p11.p0.i64(ptr addrspace(11) %target, ptr %part, i64 16, i1 false)
  call void @collect()
  %field = getelementptr i8, ptr addrspace(11) %target, i64 8
  %copied = load ptr addrspace(10), ptr addrspace(11) %field
  %r = call i64 @unbox(ptr addrspace(10) %copied)
  ret i64 %r
}
