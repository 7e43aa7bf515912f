; LLVM would fold a plain load after `setjmp` to what the memory held at the first return.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: call i32 @_setjmp
; NEXT: load volatile ptr addrspace(10)
; NEXT: br i1 %c
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
define void @in(ptr %p) noinline {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %b = call ptr addrspace(10) @box(i64 7)
  store volatile ptr addrspace(10) %b, ptr %p
  call void @throw_()
  unreachable
}
define i64 @test(i64 %n) {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %s = alloca {ptr addrspace(10), i64}
  %saved = load volatile ptr, ptr %pg
  %r = call i32 @_setjmp(ptr @handler) returns_twice
  %c = icmp eq i32 %r, 0
  br i1 %c, label %try, label %lp
try:
  call void @in(ptr %s)
  ret i64 0
lp:
  store volatile ptr %saved, ptr %pg
  call void @collect()
  %x = load volatile ptr addrspace(10), ptr %s
  %r.0 = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %r.0
}
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @throw_() noreturn
declare i32 @_setjmp(ptr) returns_twice
@handler = external global [200 x i8]
declare ptr @julia.get_pgcstack()
declare void @collect()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10)) nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
