; A write through the raw address of a preserved object is jumped over by `longjmp`.
; RESULT: 42
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare void @throw_() noreturn
declare i32 @_setjmp(ptr) returns_twice
@handler = external global [200 x i8]

define i64 @test(i64 %n) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  store i64 1, ptr addrspace(11) %d
  %t = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %o)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  %r = call i32 @_setjmp(ptr @handler) returns_twice
  %first = icmp eq i32 %r, 0
  br i1 %first, label %try, label %catch
try:
  store i64 42, ptr %p
  call void @throw_()
  unreachable
catch:
  %v = load i64, ptr addrspace(11) %d
  call void @llvm.julia.gc_preserve_end(token %t)
  ret i64 %v
}
