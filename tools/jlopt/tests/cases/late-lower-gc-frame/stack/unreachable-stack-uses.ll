; Code that never runs may mark the lifetime of what moves into the frame, and let any address escape.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: %roots = call ptr @julia.get_gc_frame_slot
; NONE: call void @llvm.lifetime
declare ptr @julia.get_pgcstack()
declare void @use(ptr)
@anywhere = external global ptr
define void @f() {
  %roots = alloca [2 x ptr addrspace(10)]
  %mixed = alloca { i64, ptr addrspace(10) }
  %stack = call ptr @julia.get_pgcstack()
  call void @use(ptr %roots)
  ret void
dead:
  call void @llvm.lifetime.start.p0(i64 16, ptr %roots)
  store ptr %mixed, ptr @anywhere
  ret void
}
declare void @llvm.lifetime.start.p0(i64, ptr)
