; A marked parameter is the GC stack from 1.13.
; RUN: --julia=1.13 -passes=jl-lower-ptls
; NEXT: %stack) {
; THEN: ret ptr %stack

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()

define ptr @f(ptr "gcstack" %given) {
  %stack = call ptr @julia.get_pgcstack()
  ret ptr %stack
}
