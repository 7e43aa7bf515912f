; Arguments, constants and callee-rooted objects need no frame.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: make use_rooted use

target triple = "x86_64-unknown-linux-gnu"
@constant = external constant ptr addrspace(10)
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @use_rooted(ptr addrspace(12))

define ptr addrspace(10) @f(ptr addrspace(10) %argument) {
  %global = load ptr addrspace(10), ptr @constant
  %field = load ptr addrspace(10), ptr addrspace(10) %argument, !invariant.load !0
  %new = call ptr addrspace(10) @make()
  %rooted = addrspacecast ptr addrspace(10) %new to ptr addrspace(12)
  call void @use_rooted(ptr addrspace(12) %rooted)
  call void @use(ptr addrspace(10) %global)
  ret ptr addrspace(10) %field
}

!0 = !{}
