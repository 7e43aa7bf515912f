; Only the handler reads a store to an object that stays on the heap without escaping. From JuliaLang/julia#57393.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
define i64 @test(i64 %n) {
top:
  %buffer = alloca [264 x i8], align 16
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %name = call ptr addrspace(10) @box(i64 1)
  %o = call noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 24, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10))) #0
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %second = getelementptr i8, ptr addrspace(11) %d, i64 8
  %third = getelementptr i8, ptr addrspace(11) %d, i64 16
  store i64 0, ptr addrspace(11) %d
  store i64 0, ptr addrspace(11) %second
  store ptr addrspace(10) %name, ptr addrspace(11) %third
  %again = call i32 @_setjmp(ptr %buffer) returns_twice
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  store i64 %n, ptr addrspace(11) %second
  call void @_longjmp(ptr %buffer, i32 1)
  unreachable
catch:
  %i = and i64 %n, 1
  %p = getelementptr i64, ptr addrspace(11) %d, i64 %i
  %r = load i64, ptr addrspace(11) %p
  %kept = load ptr addrspace(10), ptr addrspace(11) %third
  %one = call i64 @unbox(ptr addrspace(10) %kept)
  %product = mul i64 %r, %one
  ret i64 %product
}
attributes #0 = { nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite) }
