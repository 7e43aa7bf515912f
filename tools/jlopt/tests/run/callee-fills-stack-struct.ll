; A constructor fills its caller's struct of two references, and allocates in between. From dotnet/llilc#33.
; RESULT: 37
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define void @construct(ptr %pair, i64 %n) noinline {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 30)
  store ptr addrspace(10) %a, ptr %pair
  %b = call ptr addrspace(10) @box(i64 %n)
  %p = getelementptr i8, ptr %pair, i64 8
  store ptr addrspace(10) %b, ptr %p
  ret void
}
define i64 @test(i64 %n) {
  %pair = alloca { ptr addrspace(10), ptr addrspace(10) }, align 8
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  call void @construct(ptr %pair, i64 %n)
  call void @collect()
  %p = getelementptr i8, ptr %pair, i64 8
  %a = load ptr addrspace(10), ptr %pair
  %b = load ptr addrspace(10), ptr %p
  %x = call i64 @unbox(ptr addrspace(10) %a)
  %y = call i64 @unbox(ptr addrspace(10) %b)
  %r = add i64 %x, %y
  ret i64 %r
}
