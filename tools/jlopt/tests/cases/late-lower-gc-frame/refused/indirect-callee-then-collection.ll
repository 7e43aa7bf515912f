; An unknown callee may write among the caller's numbers, and the function between them then collects.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame)
; ERROR: in function `test`
; ERROR: an alloca of their own
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
define void @clo(ptr %p) noinline {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %b = call ptr addrspace(10) @box(i64 7)
  store ptr addrspace(10) %b, ptr %p
  ret void
}
define void @each(ptr %f, ptr %p) noinline {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  call void %f(ptr %p)
  call void @collect()
  ret void
}
define i64 @test(i64 %n) {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %s = alloca {ptr addrspace(10), i64}
  call void @each(ptr @clo, ptr %s)
  %x = load ptr addrspace(10), ptr %s
  %r.0 = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %r.0
}
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare ptr @julia.get_pgcstack()
declare void @collect()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10)) nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
