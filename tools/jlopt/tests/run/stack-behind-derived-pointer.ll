; A reference is stored on the stack through a derived pointer.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define i64 @test(i64 %n) {
  %s = alloca { ptr addrspace(10), i64 }
  %d = addrspacecast ptr %s to ptr addrspace(11)
  %a = call ptr addrspace(10) @box(i64 %n)
  store volatile ptr addrspace(10) %a, ptr addrspace(11) %d
  call void @collect()
  %b = load volatile ptr addrspace(10), ptr %s
  %r = call i64 @unbox(ptr addrspace(10) %b)
  ret i64 %r
}
