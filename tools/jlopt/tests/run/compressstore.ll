; `masked.compressstore` writes a reference to an alloca.
; RESULT: 42
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

declare void @llvm.masked.compressstore.v2p10(<2 x ptr addrspace(10)>, ptr, <2 x i1>)
define i64 @test(i64 %n) {
top:
  %s = alloca [2 x ptr addrspace(10)]
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 42)
  %v0 = insertelement <2 x ptr addrspace(10)> zeroinitializer, ptr addrspace(10) %a, i32 1
  call void @llvm.masked.compressstore.v2p10(<2 x ptr addrspace(10)> %v0, ptr %s, <2 x i1> <i1 false, i1 true>)
  call void @collect()
  %x = load ptr addrspace(10), ptr %s
  %v = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %v
}
