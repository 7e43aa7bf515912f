; Where the depth depends on the path, no buffer is shared.
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers
; COUNT: 2 alloca i8, i32 264, align 16
; NONE: lifetime

target triple = "x86_64-unknown-linux-gnu"
declare { i32, ptr } @julia.except_enter(ptr) returns_twice
declare void @ijl_pop_handler(ptr, i32)

define void @f(i1 %c, i32 %count) {
  br i1 %c, label %outer, label %inner
outer:
  call { i32, ptr } @julia.except_enter(ptr null)
  br label %inner
inner:
  call { i32, ptr } @julia.except_enter(ptr null)
  call void @ijl_pop_handler(ptr null, i32 1)
  ret void
}
