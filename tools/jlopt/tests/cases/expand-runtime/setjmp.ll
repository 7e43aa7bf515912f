; The frames that a `longjmp` has skipped leave the chain.
; RUN: --collector=%c/plain.json -passes=jl-expand-runtime
; NEXT: load ptr, ptr %chain
; THEN: %again = call i32 @setjmp
; THEN: store volatile ptr
declare i32 @setjmp(ptr) returns_twice

define i32 @f(ptr "gc-thread" %thread, ptr %buffer) {
  %again = call i32 @setjmp(ptr %buffer)
  ret i32 %again
}
