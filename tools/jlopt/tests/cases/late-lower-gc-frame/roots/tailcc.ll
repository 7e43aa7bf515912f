; A tail call that its convention guarantees stays one, after the pop.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: @julia.pop_gc_frame
; NEXT: %r = tail call tailcc
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
define tailcc ptr addrspace(10) @f(ptr addrspace(10) %x) {
  %a = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %a)
  %r = tail call tailcc ptr addrspace(10) @f(ptr addrspace(10) %x)
  ret ptr addrspace(10) %r
}
