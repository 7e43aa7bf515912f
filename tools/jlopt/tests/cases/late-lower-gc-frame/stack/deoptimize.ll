; The frame is popped before a deoptimisation.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: pop_gc_frame(ptr %gcframe)
; THEN: call void (...) @llvm.experimental.deoptimize

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @llvm.experimental.deoptimize.isVoid(...)

define void @f() {
  %x = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %x)
  call void (...) @llvm.experimental.deoptimize.isVoid() [ "deopt"() ]
  ret void
}
