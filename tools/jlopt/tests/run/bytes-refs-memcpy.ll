; A box is given a reference by `memcpy`, and gives it back after a collection.
; RESULT: 42
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @keep(ptr addrspace(10))
declare ptr addrspace(10) @kept_at(i64)
declare void @collect()

declare void @llvm.memcpy.p11.p11.i64(ptr addrspace(11), ptr addrspace(11), i64, i1)
define i64 @test(i64 %n) {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %src = call ptr addrspace(10) @box(i64 1)
  %child = call ptr addrspace(10) @box(i64 42)
  %ds = addrspacecast ptr addrspace(10) %src to ptr addrspace(11)
  %fs = getelementptr i8, ptr addrspace(11) %ds, i64 8
  store ptr addrspace(10) %child, ptr addrspace(11) %fs
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %src, ptr addrspace(10) %child)
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %d, ptr addrspace(11) %ds, i64 16, i1 false)
  store ptr addrspace(10) null, ptr addrspace(11) %fs
  %u = call i64 @unbox(ptr addrspace(10) %src)
  call void @collect()
  %out = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %do = addrspacecast ptr addrspace(10) %out to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %do, ptr addrspace(11) %d, i64 16, i1 false)
  call void @keep(ptr addrspace(10) %out)
  %k = call ptr addrspace(10) @kept_at(i64 0)
  %dk = addrspacecast ptr addrspace(10) %k to ptr addrspace(11)
  %fk = getelementptr i8, ptr addrspace(11) %dk, i64 8
  %x = load ptr addrspace(10), ptr addrspace(11) %fk
  %v = call i64 @unbox(ptr addrspace(10) %x)
  ret i64 %v
}
