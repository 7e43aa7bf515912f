target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define ptr addrspace(10) @pair() #0 {
bb:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 8)
  %b = call ptr addrspace(10) @box(i64 9)
  %o = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10)))
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %f = getelementptr i8, ptr addrspace(11) %d, i64 8
  store ptr addrspace(10) %a, ptr addrspace(11) %d, align 8
  store ptr addrspace(10) %b, ptr addrspace(11) %f, align 8
  ret ptr addrspace(10) %o
}

define i64 @test(i64 %n) {
bb:
  %copy = alloca [2 x ptr addrspace(10)], align 8
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @pair()
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr align 8 %copy, ptr addrspace(11) align 8 %d, i64 16, i1 false)
  call void @collect()
  %i = and i64 %n, 1
  %p = getelementptr ptr addrspace(10), ptr %copy, i64 %i
  %e = load ptr addrspace(10), ptr %p, align 8
  %r = call i64 @unbox(ptr addrspace(10) %e)
  ret i64 %r
}

declare void @llvm.memcpy.p0.p11.i64(ptr noalias nocapture writeonly, ptr addrspace(11) noalias nocapture readonly, i64, i1 immarg) #1

attributes #0 = { noinline }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
