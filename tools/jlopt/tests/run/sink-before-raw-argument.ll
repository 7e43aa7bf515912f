; The input has no collection between a raw address and the read of it in a callee.
; RESULT: 42
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare ptr addrspace(10) @box(i64)
declare void @keep(ptr addrspace(10))

define i64 @use(ptr %raw, ptr addrspace(10) %o) noinline {
  %v = load i64, ptr %raw
  call void @keep(ptr addrspace(10) %o)
  ret i64 %v
}
define i64 @test(i64 %n) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  store i64 1, ptr addrspace(10) %a
  %x = call ptr addrspace(10) @box(i64 42)
  %dx = addrspacecast ptr addrspace(10) %x to ptr addrspace(11)
  %k = icmp eq i64 %n, 7
  br i1 %k, label %some, label %none
some:
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %dx)
  %v = call i64 @use(ptr %raw, ptr addrspace(10) %a)
  ret i64 %v
none:
  ret i64 0
}
