; Null, a constant and the parent itself need no barrier, except one that looks at what they overwrite.
; RUN: --collector=%c/cards.json -passes=jl-expand-runtime<check>
; RUN: --collector=%c/log-bit.json -passes=jl-expand-runtime<check>
; RUN: --collector=%c/address-range.json -passes=jl-expand-runtime<check>
; NONE: ptrtoint
; RUN: --collector=%c/snapshot.json -passes=jl-expand-runtime<check>
; COUNT: 3 call void @shade(

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)

@object = external constant i64

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %parent, ptr addrspace(11) %a, ptr addrspace(11) %b, ptr addrspace(11) %c) {
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(
      ptr addrspace(10) %parent, ptr addrspace(11) %a, ptr addrspace(10) null, ptr addrspace(11) %b, ptr addrspace(10) %parent,
      ptr addrspace(11) %c, ptr addrspace(10) addrspacecast (ptr @object to ptr addrspace(10)))
  ret void
}
