; Atomic modifications are expanded.
; RUN: --julia=1.13 -passes=jl-drop-runtime,jl-late-gc-cleanup,globaldce
; RUN: --julia=1.14 -passes=jl-drop-runtime,jl-late-gc-cleanup,globaldce
; RUN: --julia=1.15 -passes=jl-drop-runtime,jl-late-gc-cleanup,globaldce
; NEXT: atomicrmw add ptr addrspace(1) %counter, i32 1 monotonic
; NONE: julia.

declare { i32, i32 } @julia.atomicmodify.i32.p1(ptr addrspace(1), ptr, i8, i8, ...)

define internal i32 @plus(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  ret i32 %sum
}

define void @count(ptr addrspace(1) %counter) noinline optnone {
  call { i32, i32 } (ptr addrspace(1), ptr, i8, i8, ...) @julia.atomicmodify.i32.p1(ptr addrspace(1) align 4 %counter, ptr @plus, i8 2, i8 1, i32 1)
  ret void
}
