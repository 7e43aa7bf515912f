; Neither inlining a leaf nor rewriting `printf` makes a safepoint, which would need the thread's state.
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NONE: gcframe
@text = constant [4 x i8] c"hi\0A\00"
declare i32 @printf(ptr, ...) "gc-leaf-function"
declare i32 @sched_yield()

define void @pause() "gc-leaf-function" {
  %ignored = call i32 @sched_yield()
  ret void
}

define ptr addrspace(10) @f(ptr %place) {
  %object = load ptr addrspace(10), ptr %place
  call void @pause()
  %ignored = call i32 (ptr, ...) @printf(ptr @text)
  ret ptr addrspace(10) %object
}
