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
  %p = addrspacecast ptr addrspace(11) %d to ptr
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
  %gcframe = call ptr @julia.new_gc_frame(i32 1)
  %stack = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 1)
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %ptls_field = getelementptr inbounds i8, ptr %task, i32 168
  %ptls_load = load ptr, ptr %ptls_field, align 8, !tbaa !0
  %o = call noalias nonnull ptr addrspace(10) @julia.gc_alloc_bytes(ptr %ptls_load, i64 16, i64 4096) #3
  %o.tag_addr = getelementptr inbounds i64, ptr addrspace(10) %o, i64 -1
  store atomic i64 4096, ptr addrspace(10) %o.tag_addr unordered, align 8, !tbaa !4
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %v = add i64 %n, 2
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %o, ptr %gc_slot_addr_0, align 8
  %source = call noalias ptr addrspace(10) @box(i64 %v) #5
  %sd = addrspacecast ptr addrspace(10) %source to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) noundef align 1 dereferenceable(16) %d, ptr addrspace(11) noundef align 1 dereferenceable(16) %sd, i64 16, i1 false)
  %o.tag_addr1 = getelementptr inbounds i64, ptr addrspace(10) %o, i64 -1
  %o.tag = load atomic volatile i64, ptr addrspace(10) %o.tag_addr1 unordered, align 8, !tbaa !4, !range !7
  %parent_bits = and i64 %o.tag, 3
  %parent_old_marked = icmp eq i64 %parent_bits, 3
  br i1 %parent_old_marked, label %may_trigger_wb, label %1

may_trigger_wb:                                   ; preds = %top
  %source.tag_addr = getelementptr inbounds i64, ptr addrspace(10) %source, i64 -1
  %source.tag = load atomic volatile i64, ptr addrspace(10) %source.tag_addr unordered, align 8, !tbaa !4, !range !7
  %child_bit = and i64 %source.tag, 1
  %child_not_marked = icmp eq i64 %child_bit, 0
  br i1 %child_not_marked, label %trigger_wb, label %0, !prof !8

trigger_wb:                                       ; preds = %may_trigger_wb
  call void @julia.queue_gc_root(ptr addrspace(10) %o)
  br label %0

0:                                                ; preds = %trigger_wb, %may_trigger_wb
  br label %1

1:                                                ; preds = %0, %top
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret ptr addrspace(10) %o
}

define i64 @test(i64 %n) {
bb:
  %gcframe = call ptr @julia.new_gc_frame(i32 1)
  %stack = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 1)
  call void @soil()
  %o = call ptr addrspace(10) @clone(i64 %n)
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %o, ptr %gc_slot_addr_0, align 8
  call void @collect()
  %d = addrspacecast ptr addrspace(10) %o to ptr addrspace(11)
  %f = getelementptr i8, ptr addrspace(11) %d, i64 8
  %child = load ptr addrspace(10), ptr addrspace(11) %f, align 8
  %gc_slot_addr_01 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %child, ptr %gc_slot_addr_01, align 8
  %r = call i64 @unbox(ptr addrspace(10) %child)
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret i64 %r
}

declare noalias nonnull ptr @julia.new_gc_frame(i32)

declare void @julia.push_gc_frame(ptr, i32)

declare void @julia.pop_gc_frame(ptr)

declare ptr @julia.get_gc_frame_slot(ptr, i32)

declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_bytes(ptr, i64, i64) #3

declare void @julia.queue_gc_root(ptr addrspace(10)) #4

attributes #0 = { noinline optnone }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { noinline }
attributes #3 = { nounwind willreturn allockind("alloc") allocsize(1) memory(argmem: read, inaccessiblemem: readwrite) }
attributes #4 = { memory(argmem: readwrite, inaccessiblemem: readwrite) }
attributes #5 = { nounwind willreturn memory(inaccessiblemem: readwrite) }

!0 = !{!1, !1, i64 0}
!1 = !{!"jtbaa_gcframe", !2, i64 0}
!2 = !{!"jtbaa", !3, i64 0}
!3 = !{!"jtbaa"}
!4 = !{!5, !5, i64 0}
!5 = !{!"jtbaa_tag", !6, i64 0}
!6 = !{!"jtbaa_data", !2, i64 0}
!7 = !{i64 16, i64 0}
!8 = !{!"branch_weights", i32 1, i32 9}
