target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

declare ptr @julia.get_pgcstack()

declare ptr addrspace(10) @box(i64)

declare i64 @unbox(ptr addrspace(10))

declare void @collect()

define void @construct(ptr %pair, i64 %n) #0 {
bb:
  %stack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  %a = call ptr addrspace(10) @box(i64 30)
  store ptr addrspace(10) %a, ptr %pair, align 8
  %b = call ptr addrspace(10) @box(i64 %n)
  %p = getelementptr i8, ptr %pair, i64 8
  store ptr addrspace(10) %b, ptr %p, align 8
  ret void
}

define i64 @test(i64 %n) {
bb:
  %gcframe = call ptr @julia.new_gc_frame(i32 2)
  %pair = alloca { ptr addrspace(10), ptr addrspace(10) }, align 8
  %stack = call ptr @julia.get_pgcstack()
  call void @julia.push_gc_frame(ptr %gcframe, i32 2)
  %task = getelementptr inbounds i8, ptr %stack, i64 -152
  call void @construct(ptr %pair, i64 %n)
  call void @collect()
  %p = getelementptr i8, ptr %pair, i64 8
  %a = load ptr addrspace(10), ptr %pair, align 8
  %b = load ptr addrspace(10), ptr %p, align 8
  %gc_slot_addr_1 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 1)
  store ptr addrspace(10) %a, ptr %gc_slot_addr_1, align 8
  %gc_slot_addr_0 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
  store ptr addrspace(10) %b, ptr %gc_slot_addr_0, align 8
  %x = call i64 @unbox(ptr addrspace(10) %a)
  %gc_slot_addr_11 = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 1)
  store ptr addrspace(10) null, ptr %gc_slot_addr_11, align 8
  %y = call i64 @unbox(ptr addrspace(10) %b)
  %r = add i64 %x, %y
  call void @julia.pop_gc_frame(ptr %gcframe)
  ret i64 %r
}

declare noalias nonnull ptr @julia.new_gc_frame(i32)

declare void @julia.push_gc_frame(ptr, i32)

declare void @julia.pop_gc_frame(ptr)

declare ptr @julia.get_gc_frame_slot(ptr, i32)

attributes #0 = { noinline }
