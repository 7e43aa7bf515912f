; A black box is no safepoint and its result is rooted.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; STORY: frame(1) push make 0=%hidden first pop
; NEXT: call ptr asm "", "=r,0"(ptr 

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @first()
declare ptr addrspace(10) @julia.blackbox(ptr addrspace(10))

define ptr addrspace(10) @f() {
  %a = call ptr addrspace(10) @make()
  %hidden = call ptr addrspace(10) @julia.blackbox(ptr addrspace(10) %a)
  call void @first()
  ret ptr addrspace(10) %hidden
}
