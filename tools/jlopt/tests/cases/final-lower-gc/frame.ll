; A frame is cleared, linked and unlinked.
; RUN: --julia=1.12 -passes=jl-final-lower-gc
; NEXT: %frame = alloca ptr addrspace(10), i32 5, align 16
; NEXT: %frame, i8 0, i64 40, i1 true)
; NEXT: store i64 12, ptr %frame.nroots
; NEXT: store ptr %task.gcstack, ptr %frame.prev
; NEXT: store ptr %frame, ptr %stack
; NEXT: %slot = getelementptr inbounds ptr addrspace(10), ptr %frame, i32 4
; NEXT: store ptr addrspace(10) %frame.prev{{\d*}}, ptr %stack
; RUN: --julia=1.14 -passes=jl-final-lower-gc
; NEXT: i64 40, i1 false), !tbaa

declare ptr @julia.get_pgcstack()
declare ptr @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(ptr, i32)
declare ptr @julia.get_gc_frame_slot(ptr, i32)
declare void @julia.pop_gc_frame(ptr)

define void @f(ptr addrspace(10) %object) {
  %stack = call ptr @julia.get_pgcstack()
  %frame = call ptr @julia.new_gc_frame(i32 3)
  call void @julia.push_gc_frame(ptr %frame, i32 3)
  %slot = call ptr @julia.get_gc_frame_slot(ptr %frame, i32 2)
  store ptr addrspace(10) %object, ptr %slot
  call void @julia.pop_gc_frame(ptr %frame)
  ret void
}
