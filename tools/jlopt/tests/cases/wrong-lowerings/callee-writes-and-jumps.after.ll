target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@handler = external global [200 x i8]

define void @in(ptr %t, ptr %p) #0 {
  %gcframe = call ptr @julia.new_gc_frame(i32 1)
  %pg = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 1)
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %b = call ptr addrspace(10) @box(i64 7)
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %b, ptr %gc_slot_addr_0, align 8
  store volatile ptr addrspace(10) %b, ptr %p, align 8
  call void @throw_()
  unreachable
}

define i64 @test(i64 %n) {
  %s = alloca { ptr addrspace(10), i64 }, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %s, i8 0, i64 16, i1 false)
  %gcframe = call ptr @julia.new_gc_frame(i32 2)
  %pg = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 2)
  %task = getelementptr inbounds i8, ptr %pg, i64 -152
  %t = getelementptr i8, ptr null, i64 0
  %saved = load volatile ptr, ptr %pg, align 8
  %r = call i32 @_setjmp(ptr @handler) #2
  %1 = getelementptr inbounds i8, ptr %s, i32 0
  %2 = load ptr addrspace(10), ptr %1, align 1
  %gc_slot_addr_01 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  %c = icmp eq i32 %r, 0
  br i1 %c, label %try, label %lp

try:                                              ; preds = %0
  call void @in(ptr %t, ptr %s)
  %3 = getelementptr inbounds i8, ptr %s, i32 0
  %4 = load ptr addrspace(10), ptr %3, align 1
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %4, ptr %gc_slot_addr_0, align 8
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret i64 0

lp:                                               ; preds = %0
  store volatile ptr %saved, ptr %pg, align 8
  call void @collect()
  %x = load volatile ptr addrspace(10), ptr %s, align 8
  %gc_slot_addr_1 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 1)
  store ptr addrspace(10) %x, ptr %gc_slot_addr_1, align 8
  %r.0 = call i64 @unbox(ptr addrspace(10) %x)
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret i64 %r.0
}

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @throw_() #1

declare i32 @_setjmp(ptr) #2

declare ptr @julia.get_pgcstack()

declare void @collect()

declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10)) #3

declare noalias nonnull ptr @julia.new_gc_frame(i32)

declare void @julia.push_gc_frame(ptr, i32)

declare ptr @julia.get_gc_frame_slot(ptr, i32)

declare void @llvm.memset.p0.i64(ptr writeonly nocapture, i8, i64, i1 immarg) #4

declare void @julia.pop_gc_frame(ptr)

attributes #0 = { noinline }
attributes #1 = { noreturn }
attributes #2 = { returns_twice }
attributes #3 = { nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite) }
attributes #4 = { nocallback nofree nounwind willreturn memory(argmem: write) }
