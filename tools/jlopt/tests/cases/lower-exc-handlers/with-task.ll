; Julia 1.11 passes the task to the handler.
; RUN: --julia=1.11 -passes=jl-lower-exc-handlers
; NEXT: @ijl_enter_handler(ptr null, ptr %{{\d+}})

target triple = "x86_64-unknown-linux-gnu"
declare i32 @julia.except_enter(ptr) returns_twice

define void @f(i1 %c, i32 %count) {
  call i32 @julia.except_enter(ptr null)
  ret void
}
