; A struct of a number and a reference is copied from an object, which then dies, and is read by a callee.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define i64 @read(ptr readonly %s) noinline {
  call void @collect()
  %field = getelementptr i8, ptr %s, i64 8
  %a = load ptr addrspace(10), ptr %field
  %r = call i64 @unbox(ptr addrspace(10) %a)
  ret i64 %r
}
define i64 @test(i64 %n) {
  %s = alloca { i64, ptr addrspace(10) }
  %o = call ptr addrspace(10) @box(i64 %n)
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr %s, ptr addrspace(11) %d, i64 16, i1 false)
  %r = call i64 @read(ptr %s)
  ret i64 %r
}
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)
