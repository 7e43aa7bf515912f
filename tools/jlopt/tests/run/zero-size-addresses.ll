; Two live objects of size 0 have different addresses.
; RESULT: 1
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare ptr @julia.pointer_from_objref(ptr addrspace(11))

define i64 @differ(ptr %a, ptr %b) noinline {
  %ne = icmp ne ptr %a, %b
  %r = zext i1 %ne to i64
  ret i64 %r
}
define i64 @test(i64 %n) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 0, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %b = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 0, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %t = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a, ptr addrspace(10) %b)
  %da = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %db = addrspacecast ptr addrspace(10) %b to ptr addrspace(11)
  %pa = call ptr @julia.pointer_from_objref(ptr addrspace(11) %da)
  %pb = call ptr @julia.pointer_from_objref(ptr addrspace(11) %db)
  %r = call i64 @differ(ptr %pa, ptr %pb)
  call void @llvm.julia.gc_preserve_end(token %t)
  ret i64 %r
}

