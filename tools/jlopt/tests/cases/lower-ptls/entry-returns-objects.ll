; A function that returns objects stays unsafe.
; RUN: --julia=1.12 -passes=jl-lower-ptls
; COUNT: 1 store atomic i8

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack_or_new()

define { [2 x ptr addrspace(10)] } @f() {
  %stack = call ptr @julia.get_pgcstack_or_new()
  store ptr null, ptr %stack
  ret { [2 x ptr addrspace(10)] } zeroinitializer
}
