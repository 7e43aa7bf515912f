; A handler cannot be left that was never entered.
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers
; REFUSED: HandlerNesting

target triple = "x86_64-unknown-linux-gnu"
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32)

define void @f(i1 %c, i32 %count) {
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
