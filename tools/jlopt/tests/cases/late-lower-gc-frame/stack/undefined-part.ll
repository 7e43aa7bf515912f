; The undefined part of a stored aggregate is null.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: insertvalue [2 x ptr addrspace(10)] zeroinitializer, ptr addrspace(10) %a, 0

target triple = "x86_64-unknown-linux-gnu"
declare void @fill(ptr)

define void @f(ptr addrspace(10) %a) {
  %roots = alloca [2 x ptr addrspace(10)]
  %half = insertvalue [2 x ptr addrspace(10)] undef, ptr addrspace(10) %a, 0
  store [2 x ptr addrspace(10)] %half, ptr %roots
  call void @fill(ptr %roots)
  ret void
}
