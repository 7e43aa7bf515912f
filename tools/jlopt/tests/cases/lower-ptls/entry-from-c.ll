; Entering polls when the state changes and leaving from 1.12.
; RUN: --julia=1.12 -passes=jl-lower-ptls
; NEXT: icmp ne i8 %old_state, 0
; NEXT: label %safepoint, label %after_safepoint
; COUNT: 2 load volatile
; RUN: --julia=1.10 -passes=jl-lower-ptls
; NEXT: inbounds ptr, ptr %stack, i64 -14
; NEXT: call ptr @ijl_adopt_thread()
; COUNT: 1 load volatile

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack_or_new()

define ptr @f() {
  %stack = call ptr @julia.get_pgcstack_or_new()
  ret ptr %stack
}
