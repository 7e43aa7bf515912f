; An object is loaded from the caller's array, which is then cleared under another name.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define i64 @take(ptr %from, ptr %same) noinline {
  %a = load ptr addrspace(10), ptr %from
  store ptr addrspace(10) null, ptr %same
  call void @collect()
  %r = call i64 @unbox(ptr addrspace(10) %a)
  ret i64 %r
}
define i64 @test(i64 %n) {
  %s = alloca ptr addrspace(10)
  %a = call ptr addrspace(10) @box(i64 %n)
  store ptr addrspace(10) %a, ptr %s
  %r = call i64 @take(ptr %s, ptr %s)
  ret i64 %r
}
