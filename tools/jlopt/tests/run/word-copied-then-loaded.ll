; LLVM makes an integer of a copy of one word, and the object that gets it does not escape.
; RESULT: 7
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
define i64 @test(i64 %n) {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %b = call ptr addrspace(10) @box(i64 7)
  %s = call ptr addrspace(10) @cons(ptr addrspace(10) %b, ptr addrspace(10) null)
  %d = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d.0 = addrspacecast ptr addrspace(10) %d to ptr addrspace(11)
  %f = getelementptr inbounds i8, ptr addrspace(11) %d.0, i64 0
  %d.1 = addrspacecast ptr addrspace(10) %s to ptr addrspace(11)
  %g = getelementptr inbounds i8, ptr addrspace(11) %d.1, i64 0
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) align 8 %f, ptr addrspace(11) align 8 %g, i64 8, i1 false)
  call void @collect()
  %d.2 = addrspacecast ptr addrspace(10) %d to ptr addrspace(11)
  %f.2 = getelementptr inbounds i8, ptr addrspace(11) %d.2, i64 0
  %x = load ptr addrspace(10), ptr addrspace(11) %f.2
  %r.3 = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %r.3
}
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare ptr @julia.get_pgcstack()
declare void @collect()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10)) nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
define ptr addrspace(10) @cons(ptr addrspace(10) %a, ptr addrspace(10) %b) noinline {
  %pg = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  store ptr addrspace(10) %a, ptr addrspace(11) %d
  %e = getelementptr i8, ptr addrspace(11) %d, i64 8
  store ptr addrspace(10) %b, ptr addrspace(11) %e
  ret ptr addrspace(10) %o
}
