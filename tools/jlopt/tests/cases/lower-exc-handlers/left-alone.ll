; From 1.13 the pass leaves handlers alone.
; RUN: --julia=1.13 --disable-dialect-check -passes=jl-lower-exc-handlers
; NEXT: call { i32, ptr } @julia.except_enter

target triple = "x86_64-unknown-linux-gnu"
declare { i32, ptr } @julia.except_enter(ptr) returns_twice

define void @f(i1 %c, i32 %count) {
  call { i32, ptr } @julia.except_enter(ptr null)
  ret void
}
