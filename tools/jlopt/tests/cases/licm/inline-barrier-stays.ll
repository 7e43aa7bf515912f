; No barrier of a custom runtime leaves its loop: the test that guards it may be what keeps its parent from being null.
; RUN: --collector=%c/cards.json -passes=jl-licm
; RUN: --collector=%c/log-bit.json -passes=jl-licm
; RUN: --collector=%c/address-range.json -passes=jl-licm
; RUN: --collector=%c/snapshot.json -passes=jl-licm
; UNCHANGED

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)

define void @f(ptr addrspace(10) %parent, ptr addrspace(11) %slot, ptr addrspace(10) %child, i1 %again) {
entry:
  br label %loop
loop:
  store ptr addrspace(10) %child, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %slot, ptr addrspace(10) %child)
  br i1 %again, label %loop, label %done
done:
  ret void
}
