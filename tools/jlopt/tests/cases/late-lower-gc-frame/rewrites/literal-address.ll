; Only Julia 1.10 roots what is loaded from a literal address.
; RUN: --julia=1.10 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: store ptr addrspace(10) %x
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NONE: gc_frame

target triple = "x86_64-unknown-linux-gnu"
declare void @use(ptr addrspace(10))

define void @f() {
  %x = load ptr addrspace(10), ptr inttoptr (i64 4096 to ptr), !invariant.load !0
  call void @use(ptr addrspace(10) %x)
  ret void
}

!0 = !{}
