; Each turn throws an object of its own, and `longjmp` comes back into the loop.
; RESULT: 1
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i64 @unbox(ptr addrspace(10))
declare ptr addrspace(10) @kept_at(i64)
declare void @throw_object(ptr addrspace(10)) noreturn
declare i32 @_setjmp(ptr) returns_twice
@handler = external global [200 x i8]

define i64 @test(i64 %n) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  br label %loop
loop:
  %i = phi i64 [ 1, %top ], [ %j, %next ]
  %r = call i32 @_setjmp(ptr @handler) returns_twice
  %first = icmp eq i32 %r, 0
  br i1 %first, label %try, label %next
try:
  %e = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %e to ptr addrspace(11)
  store i64 %i, ptr addrspace(11) %d
  %odd = trunc i64 %i to i1
  br i1 %odd, label %throw, label %next
throw:
  call void @throw_object(ptr addrspace(10) %e)
  unreachable
next:
  %j = add i64 %i, 1
  %more = icmp ule i64 %j, %n
  br i1 %more, label %loop, label %done
done:
  %e0 = call ptr addrspace(10) @kept_at(i64 0)
  %v = call i64 @unbox(ptr addrspace(10) %e0)
  ret i64 %v
}
