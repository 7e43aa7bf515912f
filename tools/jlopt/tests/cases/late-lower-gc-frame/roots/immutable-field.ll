; An immutable field is rooted only once its holder is dead.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: frame(1) push make 0=%holder use 0=%field first pop

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @first()

define ptr addrspace(10) @f() {
  %holder = call ptr addrspace(10) @make()
  %field = load ptr addrspace(10), ptr addrspace(10) %holder, !invariant.load !0
  call void @use(ptr addrspace(10) %holder)
  call void @first()
  ret ptr addrspace(10) %field
}

!0 = !{}
