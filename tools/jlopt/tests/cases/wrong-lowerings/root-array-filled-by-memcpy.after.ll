target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define ptr addrspace(10) @pair() #0 {
bb:
  %gcframe = call ptr @julia.new_gc_frame(i32 2)
  %stack = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 2)
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 8)
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %a, ptr %gc_slot_addr_0, align 8
  %b = call ptr addrspace(10) @box(i64 9)
  %gc_slot_addr_1 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 1)
  store ptr addrspace(10) %b, ptr %gc_slot_addr_1, align 8
  %ptls_field = getelementptr inbounds i8, ptr %task, i32 168
  %ptls_load = load ptr, ptr %ptls_field, align 8, !tbaa !0
  %o = call noalias nonnull ptr addrspace(10) @julia.gc_alloc_bytes(ptr %ptls_load, i64 16, i64 4096) #2
  %o.tag_addr = getelementptr inbounds i64, ptr addrspace(10) %o, i64 -1
  store atomic i64 4096, ptr addrspace(10) %o.tag_addr unordered, align 8, !tbaa !4
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %f = getelementptr i8, ptr addrspace(11) %d, i64 8
  store ptr addrspace(10) %a, ptr addrspace(11) %d, align 8
  store ptr addrspace(10) %b, ptr addrspace(11) %f, align 8
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret ptr addrspace(10) %o
}

define i64 @test(i64 %n) {
bb:
  %gcframe = call ptr @julia.new_gc_frame(i32 1)
  %copy = alloca [2 x ptr addrspace(10)], align 8
  %stack = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 1)
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %o = call ptr addrspace(10) @pair()
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr align 8 %copy, ptr addrspace(11) align 8 %d, i64 16, i1 false)
  call void @collect()
  %i = and i64 %n, 1
  %p = getelementptr ptr addrspace(10), ptr %copy, i64 %i
  %e = load ptr addrspace(10), ptr %p, align 8
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %e, ptr %gc_slot_addr_0, align 8
  %r = call i64 @unbox(ptr addrspace(10) %e)
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret i64 %r
}

declare void @llvm.memcpy.p0.p11.i64(ptr noalias nocapture writeonly, ptr addrspace(11) noalias nocapture readonly, i64, i1 immarg) #1

declare noalias nonnull ptr @julia.new_gc_frame(i32)

declare void @julia.push_gc_frame(ptr, i32)

declare void @julia.pop_gc_frame(ptr)

declare ptr @julia.get_gc_frame_slot(ptr, i32)

declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64) #2

attributes #0 = { noinline }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite) }

!0 = !{!1, !1, i64 0}
!1 = !{!"jtbaa_gcframe", !2, i64 0}
!2 = !{!"jtbaa", !3, i64 0}
!3 = !{!"jtbaa"}
!4 = !{!5, !5, i64 0}
!5 = !{!"jtbaa_tag", !6, i64 0}
!6 = !{!"jtbaa_data", !2, i64 0}
