; A call that has no effects is no safepoint.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: make pure

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @pure(ptr readnone "gcstack") memory(none)

define ptr addrspace(10) @f(ptr %stack) {
  %a = call ptr addrspace(10) @make()
  call void @pure(ptr readnone "gcstack" %stack) memory(none)
  ret ptr addrspace(10) %a
}
