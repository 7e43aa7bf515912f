; The store of null to a new object's field is dead to LLVM, since a copy overwrites it, but a collection comes first.
; `@soil` leaves the address of a freed object in the next cells. From JuliaLang/julia#60924 and EnzymeAD/Enzyme.jl#3041.
; RESULT: 9
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare ptr addrspace(10) @box(i64)
declare i64 @unbox(ptr addrspace(10))
declare void @collect()

define void @soil() noinline optnone {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @box(i64 0)
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %p = call ptr @julia.pointer_from_objref(ptr addrspace(11) %d)
  %c1 = getelementptr i8, ptr %p, i64 136
  %c2 = getelementptr i8, ptr %p, i64 264
  %c3 = getelementptr i8, ptr %p, i64 392
  %c4 = getelementptr i8, ptr %p, i64 520
  store volatile ptr %p, ptr %c1
  store volatile ptr %p, ptr %c2
  store volatile ptr %p, ptr %c3
  store volatile ptr %p, ptr %c4
  ret void
}
declare void @llvm.memcpy.p11.p11.i64(ptr addrspace(11), ptr addrspace(11), i64, i1)
define ptr addrspace(10) @clone(i64 %n) noinline {
top:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) addrspacecast (ptr inttoptr (i64 4096 to ptr) to ptr addrspace(10))) #0
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %f = getelementptr i8, ptr addrspace(11) %d, i64 8
  store ptr addrspace(10) null, ptr addrspace(11) %f
  %v = add i64 %n, 2
  %source = call noalias ptr addrspace(10) @box(i64 %v) nounwind willreturn memory(inaccessiblemem: readwrite)
  %sd = addrspacecast ptr addrspace(10) %source to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %d, ptr addrspace(11) %sd, i64 16, i1 false)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %o, ptr addrspace(10) %source)
  ret ptr addrspace(10) %o
}
define i64 @test(i64 %n) {
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  call void @soil()
  %o = call ptr addrspace(10) @clone(i64 %n)
  call void @collect()
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %f = getelementptr i8, ptr addrspace(11) %d, i64 8
  %child = load ptr addrspace(10), ptr addrspace(11) %f
  %r = call i64 @unbox(ptr addrspace(10) %child)
  ret i64 %r
}
attributes #0 = { nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite) }
