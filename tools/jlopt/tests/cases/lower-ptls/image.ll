; An image reads its variables and keeps its allocas static.
; RUN: --julia=1.12 -passes=jl-lower-ptls<imaging>
; NEXT: @jl_tls_offset = external hidden
; NEXT: %late = alloca
; NEXT: icmp ne i64 %{{\d+}}, 0
; NEXT: movq
; NEXT: func_slot
; NEXT: phi

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()

define ptr @f() {
  %stack = call ptr @julia.get_pgcstack()
  %late = alloca i8
  ret ptr %stack
}

@jl_tls_offset = external global i64
