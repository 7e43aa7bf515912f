; A recursive function has an object of 512 KiB that does not escape.
; RESULT: 2485
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i64 @opaque(i64)

define i64 @rec(i64 %k) noinline {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 524288, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %ix = call i64 @opaque(i64 %k)
  %p = getelementptr i64, ptr addrspace(11) %d, i64 %ix
  store i64 %k, ptr addrspace(11) %p
  %z = icmp eq i64 %k, 0
  br i1 %z, label %out, label %deeper
deeper:
  %k1 = sub i64 %k, 1
  %s = call i64 @rec(i64 %k1)
  %q = getelementptr i64, ptr addrspace(11) %d, i64 %k
  %v = load i64, ptr addrspace(11) %q
  %t = add i64 %s, %v
  ret i64 %t
out:
  ret i64 0
}
define i64 @test(i64 %n) {
  %k = mul i64 %n, 10
  %r = call i64 @rec(i64 %k)
  ret i64 %r
}
