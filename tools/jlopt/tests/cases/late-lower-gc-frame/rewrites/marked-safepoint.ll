; A call that is marked as a safepoint is one, whatever its effects, which it loses.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: frame(1) push make 0=%a pure pop
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; NONE: memory(none)
; NONE: readnone

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @pure(ptr readnone "gcstack") memory(none)

define ptr addrspace(10) @f(ptr %stack) {
  %a = call ptr addrspace(10) @make()
  call void @pure(ptr readnone "gcstack" %stack) memory(none) "julia.safepoint"
  ret ptr addrspace(10) %a
}
