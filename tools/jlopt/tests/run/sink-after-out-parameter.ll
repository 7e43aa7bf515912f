; The input has no collection between a store to an out-parameter and the return.
; RESULT: 42
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare i64 @opaque(i64)

define ptr addrspace(10) @two(ptr %out, i1 %c) noinline {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  store i64 1, ptr addrspace(10) %a
  %x = call ptr addrspace(10) @box(i64 42)
  store ptr addrspace(10) %x, ptr %out
  br i1 %c, label %some, label %none
some:
  ret ptr addrspace(10) %a
none:
  ret ptr addrspace(10) null
}
define i64 @test(i64 %n) {
top:
  %s = alloca { ptr addrspace(10), i64 }
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %k = call i64 @opaque(i64 %n)
  %c = icmp eq i64 %k, 7
  %a = call ptr addrspace(10) @two(ptr %s, i1 %c)
  %x = load ptr addrspace(10), ptr %s
  %v = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %v
}
