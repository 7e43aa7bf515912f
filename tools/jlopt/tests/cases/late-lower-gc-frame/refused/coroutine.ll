; Nothing roots a suspended coroutine's objects, its arguments included.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; ERROR: a coroutine has objects
declare void @use(ptr addrspace(10))
define void @f(ptr addrspace(10) %x) presplitcoroutine {
  %why = call i8 @llvm.coro.suspend(token none, i1 false)
  call void @use(ptr addrspace(10) %x)
  ret void
}
declare i8 @llvm.coro.suspend(token, i1)
