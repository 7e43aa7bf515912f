; A generic call takes no attribute that fits only the intrinsic.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: %result = call ptr addrspace(10) %target(ptr addrspace(10) %function,
; NONE: i32 1) #

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @julia.call3(ptr, ptr addrspace(10), ...) speculatable

define ptr addrspace(10) @f(ptr %target, ptr addrspace(10) %function) {
  %result = call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call3(ptr %target, ptr addrspace(10) %function, ptr addrspace(10) %function)
  ret ptr addrspace(10) %result
}
