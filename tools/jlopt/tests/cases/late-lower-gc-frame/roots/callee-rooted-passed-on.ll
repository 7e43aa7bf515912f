; A callee-rooted parameter may be passed on where no safepoint comes first.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: use_rooted

target triple = "x86_64-unknown-linux-gnu"
declare void @use_rooted(ptr addrspace(12))

define void @f(ptr addrspace(12) %object) {
  call void @use_rooted(ptr addrspace(12) %object)
  ret void
}
