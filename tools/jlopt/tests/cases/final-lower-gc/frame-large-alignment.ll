; A frame has the alignment that its call asks for.
; RUN: --julia=1.10 -passes=jl-final-lower-gc
; NEXT: i32 5, align 64
; NEXT: align 64 %frame

declare ptr @julia.get_pgcstack()
declare ptr @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(ptr, i32)
declare ptr @julia.get_gc_frame_slot(ptr, i32)
declare void @julia.pop_gc_frame(ptr)

define void @f(ptr addrspace(10) %object) {
  %stack = call ptr @julia.get_pgcstack()
  %frame = call align 64 ptr @julia.new_gc_frame(i32 3)
  call void @julia.push_gc_frame(ptr %frame, i32 3)
  %slot = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 2)
  store ptr addrspace(10) %object, ptr %slot
  call void @julia.pop_gc_frame(ptr %frame)
  ret void
}
