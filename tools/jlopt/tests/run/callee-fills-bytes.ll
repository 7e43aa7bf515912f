; A callee stores a reference where the type of its caller's alloca has none.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define void @fill(ptr %out, i64 %n) noinline {
  %a = call ptr addrspace(10) @box(i64 %n)
  store ptr addrspace(10) %a, ptr %out
  ret void
}
define i64 @test(i64 %n) {
  %s = alloca [8 x i8], align 8
  call void @fill(ptr %s, i64 %n)
  call void @collect()
  %a = load ptr addrspace(10), ptr %s
  %r = call i64 @unbox(ptr addrspace(10) %a)
  ret i64 %r
}
