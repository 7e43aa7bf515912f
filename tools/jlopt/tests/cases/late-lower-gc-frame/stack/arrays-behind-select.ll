; Root arrays behind a select move into the frame.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: %right = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 2)
; NEXT: %left = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
; NONE: alloca

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @fill(ptr)

define void @f(i1 %c) {
  %left = alloca [2 x ptr addrspace(10)]
  %right = alloca [2 x ptr addrspace(10)]
  %either = select i1 %c, ptr %left, ptr %right
  %a = call ptr addrspace(10) @make()
  store ptr addrspace(10) %a, ptr %either
  call void @fill(ptr %either)
  ret void
}
