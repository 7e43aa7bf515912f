; A reference is stored through an alloca's address that has been in a pointer variable, as in unoptimised code.
; RESULT: 42
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define i64 @test(i64 %n) {
top:
  %s = alloca { ptr addrspace(10), i64 }
  %pp = alloca ptr
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  store ptr %s, ptr %pp
  %q = load ptr, ptr %pp
  %a = call ptr addrspace(10) @box(i64 42)
  store ptr addrspace(10) %a, ptr %q
  call void @collect()
  %x = load ptr addrspace(10), ptr %s
  %v = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %v
}
