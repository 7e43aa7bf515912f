target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

declare void @julia.write_barrier(ptr addrspace(10), ...)

declare ptr @julia.pointer_from_objref(ptr addrspace(11))

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define void @soil() #0 {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @box(i64 0)
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  %c1 = getelementptr i8, ptr %p, i64 136
  %c2 = getelementptr i8, ptr %p, i64 264
  %c3 = getelementptr i8, ptr %p, i64 392
  %c4 = getelementptr i8, ptr %p, i64 520
  store volatile ptr %p, ptr %c1, align 8
  store volatile ptr %p, ptr %c2, align 8
  store volatile ptr %p, ptr %c3, align 8
  store volatile ptr %p, ptr %c4, align 8
  ret void
}

declare void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) noalias nocapture writeonly, ptr addrspace(11) noalias nocapture readonly, i64, i1 immarg) #1

define ptr addrspace(10) @clone(i64 %n) #2 {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr nonnull %task, i64 16, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10))) #3
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %v = add i64 %n, 2
  %source = call noalias ptr addrspace(10) @box(i64 %v) #4
  %sd = addrspacecast ptr addrspace(10) %source to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) noundef align 1 dereferenceable(16) %d, ptr addrspace(11) noundef align 1 dereferenceable(16) %sd, i64 16, i1 false)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) nonnull %o, ptr addrspace(10) %source)
  ret ptr addrspace(10) %o
}

define i64 @test(i64 %n) {
bb:
  %stack = call ptr @julia.get_pgcstack()
  call void @soil()
  %o = call ptr addrspace(10) @clone(i64 %n)
  call void @collect()
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %f = getelementptr i8, ptr addrspace(11) %d, i64 8
  %child = load ptr addrspace(10), ptr addrspace(11) %f, align 8
  %r = call i64 @unbox(ptr addrspace(10) %child)
  ret i64 %r
}

attributes #0 = { noinline optnone }
attributes #1 = { mustprogress nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { noinline }
attributes #3 = { nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite) }
attributes #4 = { nounwind willreturn memory(inaccessiblemem: readwrite) }
