; Handlers that do not overlap share a buffer.
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers
; COUNT: 1 alloca i8, i32 264, align 16

target triple = "x86_64-unknown-linux-gnu"
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32)

define void @f(i1 %c, i32 %count) {
  call { i32, ptr } @julia.except_enter(ptr null)
  call void @ijl_pop_handler(ptr null, i32 1)
  call { i32, ptr } @julia.except_enter(ptr null)
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
