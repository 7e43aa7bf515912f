; Only 1.10 enters a handler without the task.
; RUN: --julia=1.10 -passes=jl-lower-exc-handlers
; NEXT: i32 256
; NEXT: @ijl_enter_handler(ptr %{{\d+}})
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers
; REFUSED: WrongDialect

target triple = "x86_64-unknown-linux-gnu"
declare i32 @julia.except_enter() returns_twice

define void @f(i1 %c, i32 %count) {
  call i32 @julia.except_enter()
  ret void
}
