; A callee writes a reference among other data on the stack, and leaves by `longjmp`.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()
declare void @throw_() noreturn
declare i32 @_setjmp(ptr) returns_twice
@handler = external global [200 x i8]

define void @fail(ptr %out, i64 %n) noinline {
  %a = call ptr addrspace(10) @box(i64 %n)
  store volatile ptr addrspace(10) %a, ptr %out
  call void @throw_()
  unreachable
}
define i64 @test(i64 %n) {
top:
  %s = alloca { ptr addrspace(10), i64 }
  %stack = call ptr @julia.get_pgcstack()
  %frames = load volatile ptr, ptr %stack
  %again = call i32 @_setjmp(ptr @handler) returns_twice
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  call void @fail(ptr %s, i64 %n)
  unreachable
catch:
  store volatile ptr %frames, ptr %stack
  call void @collect()
  %a = load volatile ptr addrspace(10), ptr %s
  %r = call i64 @unbox(ptr addrspace(10) %a)
  ret i64 %r
}
