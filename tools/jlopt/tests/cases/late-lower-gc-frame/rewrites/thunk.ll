; A thunk is left alone.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: make use target

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @target(...)

define void @f(...) "thunk" {
  %a = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %a)
  musttail call void (...) @target(...)
  ret void
}
