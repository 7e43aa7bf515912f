; Two functions that call each other 4,000 deep each have an object of 4 KiB that does not escape.
; RESULT: 4000
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i64 @opaque(i64)

define i64 @even(i64 %k) noinline {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 4096, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %low = and i64 %k, 255
  %index = call i64 @opaque(i64 %low)
  %p = getelementptr i64, ptr addrspace(11) %d, i64 %index
  store i64 1, ptr addrspace(11) %p
  %done = icmp eq i64 %k, 0
  br i1 %done, label %out, label %deeper
deeper:
  %next = sub i64 %k, 1
  %below = call i64 @odd(i64 %next)
  %q = getelementptr i64, ptr addrspace(11) %d, i64 %low
  %one = load i64, ptr addrspace(11) %q
  %sum = add i64 %below, %one
  ret i64 %sum
out:
  ret i64 0
}
define i64 @odd(i64 %k) noinline {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 4096, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %low = and i64 %k, 255
  %index = call i64 @opaque(i64 %low)
  %p = getelementptr i64, ptr addrspace(11) %d, i64 %index
  store i64 1, ptr addrspace(11) %p
  %done = icmp eq i64 %k, 0
  br i1 %done, label %out, label %deeper
deeper:
  %next = sub i64 %k, 1
  %below = call i64 @even(i64 %next)
  %q = getelementptr i64, ptr addrspace(11) %d, i64 %low
  %one = load i64, ptr addrspace(11) %q
  %sum = add i64 %below, %one
  ret i64 %sum
out:
  ret i64 0
}
define i64 @test(i64 %n) {
  %r = call i64 @even(i64 4000)
  ret i64 %r
}
