; Nobody would root a variadic argument.
; RUN: --collector=%c/moving.json -passes=jl-prepare-gc
; ERROR: a reference is a variadic argument
; REFUSED: UnsupportedInput
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NEXT: @list(
declare ptr addrspace(10) @make()
declare void @list(i32, ...)

define void @f(ptr "gc-thread" %thread) {
  %object = call ptr addrspace(10) @make()
  call void (i32, ...) @list(i32 1, ptr addrspace(10) %object)
  ret void
}
