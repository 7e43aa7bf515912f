; The frame is popped before `musttail` and no other call stays tail.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; STORY: frame(1) push make 0=%a use pop first
; NONE: tail call void @use

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @first()
declare token @llvm.julia.gc_preserve_begin(...)

define void @f() {
  %a = call ptr addrspace(10) @make()
  %unended = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %a)
  tail call void @use(ptr addrspace(10) %a)
  musttail call void @first()
  ret void
}
