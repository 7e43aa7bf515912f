; A constructor puts references among other data in its caller's struct, and allocates in between.
; RESULT: 44
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define void @construct(ptr %out, i64 %n) noinline {
  %a = call ptr addrspace(10) @box(i64 30)
  store ptr addrspace(10) %a, ptr %out
  %number = getelementptr i8, ptr %out, i64 8
  store i64 %n, ptr %number
  %b = call ptr addrspace(10) @box(i64 %n)
  %last = getelementptr i8, ptr %out, i64 16
  store ptr addrspace(10) %b, ptr %last
  call void @collect()
  ret void
}
define i64 @test(i64 %n) {
  %s = alloca { ptr addrspace(10), i64, ptr addrspace(10) }
  call void @construct(ptr %s, i64 %n)
  call void @collect()
  %number = getelementptr i8, ptr %s, i64 8
  %last = getelementptr i8, ptr %s, i64 16
  %a = load ptr addrspace(10), ptr %s
  %k = load i64, ptr %number
  %b = load ptr addrspace(10), ptr %last
  %x = call i64 @unbox(ptr addrspace(10) %a)
  %y = call i64 @unbox(ptr addrspace(10) %b)
  %sum = add i64 %x, %y
  %r = add i64 %sum, %k
  ret i64 %r
}
