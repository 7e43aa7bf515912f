; The code of each inline barrier for one store.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; NEXT: lshr i64 %{{\d+}}, 9
; NEXT: load i64, ptr @cards
; NEXT: store atomic i8 1, ptr %{{\d+}} unordered
; NONE: br i1
; RUN: --collector=%c/log-bit.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; NEXT: add i64 %{{\d+}}, -8
; NEXT: lshr i64 %{{\d+}}, 6
; NEXT: load atomic i8
; NEXT: unlogged_parent:
; NEXT: call void @log(ptr %chain, ptr
; COUNT: 1 br i1
; RUN: --collector=%c/address-range.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; NEXT: icmp ult i64 %{{\d+}}, 65536
; NEXT: young_child:
; NEXT: old_parent:
; NEXT: call void @remember(
; RUN: --collector=%c/snapshot.json -passes=jl-expand-runtime<check>
; NEXT: load i8
; NEXT: marking:
; THEN: %old = load atomic ptr addrspace(10), ptr addrspace(11) %slot unordered
; NEXT: call void @shade(

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %parent, ptr addrspace(10) %child) {
  %slot = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %slot, ptr addrspace(10) %child)
  ret void
}
