; A `swiftself` parameter is the GC stack up to 1.12.
; RUN: --julia=1.10 -passes=jl-lower-ptls
; NEXT: ret ptr %given
; RUN: --julia=1.12 -passes=jl-lower-ptls
; NEXT: swiftself %stack) {
; THEN: ret ptr %stack
; RUN: --julia=1.13 -passes=jl-lower-ptls
; NEXT: call ptr @ijl_get_pgcstack()

target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()

define ptr @f(ptr swiftself %given) {
  %stack = call ptr @julia.get_pgcstack()
  ret ptr %stack
}
