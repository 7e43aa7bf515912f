; A callee may collect between two of its writes, so a `byval` parameter of references is copied into the frame.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: = call ptr @julia.get_gc_frame_slot(ptr %gcframe, i32 0)
; NEXT: = load [2 x ptr addrspace(10)], ptr %pair
; NEXT: store [2 x ptr addrspace(10)] %
; NEXT: call void @fill(ptr %
declare ptr @julia.get_pgcstack()
declare void @fill(ptr)
define ptr addrspace(10) @f(ptr byval([2 x ptr addrspace(10)]) align 8 %pair) {
  %stack = call ptr @julia.get_pgcstack()
  call void @fill(ptr %pair)
  %first = load ptr addrspace(10), ptr %pair
  ret ptr addrspace(10) %first
}
