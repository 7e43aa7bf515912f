target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define i64 @test(i64 %n) {
top:
  %s = alloca { ptr addrspace(10), i64 }, align 8
  %pp = alloca ptr, align 8
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  store ptr %s, ptr %pp, align 8
  %q = load ptr, ptr %pp, align 8
  %a = call ptr addrspace(10) @box(i64 42)
  store ptr addrspace(10) %a, ptr %q, align 8
  call void @collect()
  %x = load ptr addrspace(10), ptr %s, align 8
  %v = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %v
}
