; A wrong atomic modification in a later function leaves the earlier ones alone.
; RUN: --julia=1.13 -passes=jl-drop-runtime
; REFUSED: AtomicModify
; ERROR: in function `wrong`

declare { i32, i32 } @julia.atomicmodify.i32.p1(ptr addrspace(1), ptr, i8, i8, ...)

define internal i32 @plus(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  ret i32 %sum
}

define void @count(ptr addrspace(1) %counter) noinline optnone {
  call { i32, i32 } (ptr addrspace(1), ptr, i8, i8, ...) @julia.atomicmodify.i32.p1(ptr addrspace(1) align 4 %counter, ptr @plus, i8 2, i8 1, i32 1)
  ret void
}

define void @wrong(ptr addrspace(1) %counter) noinline optnone {
  call { i32, i32 } (ptr addrspace(1), ptr, i8, i8, ...) @julia.atomicmodify.i32.p1(ptr addrspace(1) align 4 %counter, ptr @plus, i8 3, i8 1, i32 1)
  ret void
}
