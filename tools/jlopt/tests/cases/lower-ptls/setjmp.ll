; A function that calls `setjmp` adds the offset in assembly.
; RUN: --julia=1.12 -passes=jl-lower-ptls<tls-offset=-8>
; NEXT: addq $$-8, $0
; RUN: --julia=1.12 -passes=jl-lower-ptls<imaging>
; NEXT: addq $1, $0

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()

define ptr @f() {
  %stack = call ptr @julia.get_pgcstack()
  call void @jump()
  ret ptr %stack
}

declare void @jump() returns_twice
