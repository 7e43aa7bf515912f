; Generic calls share one array.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: %jlcallframe = alloca ptr addrspace(10), i32 2
; NEXT: %none = call ptr addrspace(10) @generic(ptr addrspace(10) %function, ptr null, i32 0)
; NEXT: %two = call ptr addrspace(10) @invoking(ptr addrspace(10) %function, ptr %jlcallframe, i32 2, ptr addrspace(10) %method)

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @generic(ptr addrspace(10), ptr, i32)
declare ptr addrspace(10) @julia.call(ptr, ptr addrspace(10), ...)
declare ptr addrspace(10) @julia.call2(ptr, ptr addrspace(10), ptr addrspace(10), ...)
declare ptr addrspace(10) @invoking(ptr addrspace(10), ptr, i32, ptr addrspace(10))

define ptr addrspace(10) @f(ptr addrspace(10) %function, ptr addrspace(10) %method, ptr addrspace(10) %x) {
  %none = call ptr addrspace(10) (ptr, ptr addrspace(10), ...) @julia.call(ptr @generic, ptr addrspace(10) %function)
  %two = tail call ptr addrspace(10) (ptr, ptr addrspace(10), ptr addrspace(10), ...) @julia.call2(ptr @invoking, ptr addrspace(10) %method, ptr addrspace(10) %function, ptr addrspace(10) %x, ptr addrspace(10) %x)
  ret ptr addrspace(10) %two
}
