; A barrier for the whole parent is emitted once, and one for slots for each.
; RUN: --collector=%c/log-bit.json -passes=jl-expand-runtime<check>
; COUNT: 1 call void @log(
; RUN: --collector=%c/address-range.json -passes=jl-expand-runtime<check>
; COUNT: 2 call void @remember(

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %parent, ptr addrspace(11) %a, ptr addrspace(11) %b, ptr addrspace(11) %c, ptr addrspace(10) %x, ptr addrspace(10) %y) {
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(
      ptr addrspace(10) %parent, ptr addrspace(11) %a, ptr addrspace(10) null, ptr addrspace(11) %b, ptr addrspace(10) %x, ptr addrspace(11) %c, ptr addrspace(10) %y)
  ret void
}
