; A loop stores objects at varying places among other data on the stack.
; RESULT: 3
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define i64 @test(i64 %n) {
top:
  %table = alloca [8 x { i64, ptr addrspace(10) }]
  br label %loop
loop:
  %i = phi i64 [ 0, %top ], [ %j, %loop ]
  %a = call ptr addrspace(10) @box(i64 %i)
  %place = getelementptr { i64, ptr addrspace(10) }, ptr %table, i64 %i, i32 1
  store ptr addrspace(10) %a, ptr %place
  %j = add i64 %i, 1
  %more = icmp ult i64 %j, %n
  br i1 %more, label %loop, label %done
done:
  call void @collect()
  %k = sub i64 %n, 4
  %third = getelementptr { i64, ptr addrspace(10) }, ptr %table, i64 %k, i32 1
  %b = load ptr addrspace(10), ptr %third
  %r = call i64 @unbox(ptr addrspace(10) %b)
  ret i64 %r
}
