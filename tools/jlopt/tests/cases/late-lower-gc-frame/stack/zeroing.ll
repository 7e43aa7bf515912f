; Only zeroing that comes first is dropped.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: store ptr addrspace(10) %a, ptr %root, align 8
; THEN: store ptr addrspace(10) null
; COUNT: 1 store ptr addrspace(10) null

target triple = "x86_64-unknown-linux-gnu"
declare void @fill(ptr)

define void @f(ptr addrspace(10) %a) {
  %root = alloca ptr addrspace(10)
  store ptr addrspace(10) null, ptr %root
  store ptr addrspace(10) %a, ptr %root
  store ptr addrspace(10) null, ptr %root
  call void @fill(ptr %root)
  ret void
}
