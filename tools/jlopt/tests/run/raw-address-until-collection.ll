; A raw address is valid until a collection: in a callee that reads it first, and after a return.
; RESULT: 14
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare void @collect()

define i64 @read(ptr %raw) noinline {
  %v = load i64, ptr %raw
  call void @collect()
  ret i64 %v
}
define ptr @address(i64 %n) noinline {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  store i64 %n, ptr addrspace(11) %d
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  ret ptr %raw
}
define i64 @test(i64 %n) {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  store i64 %n, ptr addrspace(11) %d
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  %x = call i64 @read(ptr %raw)
  %returned = call ptr @address(i64 %n)
  %y = load i64, ptr %returned
  %r = add i64 %x, %y
  ret i64 %r
}
