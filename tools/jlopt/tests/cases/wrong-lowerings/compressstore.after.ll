target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

declare void @llvm.masked.compressstore.v2p10(<2 x ptr addrspace(10)>, ptr nocapture, <2 x i1>) #0

define i64 @test(i64 %n) {
top:
  %gcframe = call ptr @julia.new_gc_frame(i32 1)
  %s = alloca [2 x ptr addrspace(10)], align 8
  %stack = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 1)
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 42)
  %v0 = insertelement <2 x ptr addrspace(10)> zeroinitializer, ptr addrspace(10) %a, i32 1
  call void @llvm.masked.compressstore.v2p10(<2 x ptr addrspace(10)> %v0, ptr %s, <2 x i1> <i1 false, i1 true>)
  call void @collect()
  %x = load ptr addrspace(10), ptr %s, align 8
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %x, ptr %gc_slot_addr_0, align 8
  %v = call i64 @unbox(ptr addrspace(10) %x)
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret i64 %v
}

declare noalias nonnull ptr @julia.new_gc_frame(i32)

declare void @julia.push_gc_frame(ptr, i32)

declare void @julia.pop_gc_frame(ptr)

declare ptr @julia.get_gc_frame_slot(ptr, i32)

attributes #0 = { nocallback nofree nosync nounwind willreturn memory(argmem: write) }
