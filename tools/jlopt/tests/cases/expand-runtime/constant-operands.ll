; Constant parents, slots, children and counts, as dead code has them, are lowered and checked like any others.
; RUN: --collector=%c/cards.json -passes=jl-lower-gc<unoptimized;check>
; RUN: --collector=%c/log-bit.json -passes=jl-lower-gc<unoptimized;check>
; RUN: --collector=%c/address-range.json -passes=jl-lower-gc<unoptimized;check>
; RUN: --collector=%c/snapshot.json -passes=jl-lower-gc<unoptimized;check>
; NONE: @julia
; NONE: addrspace

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
declare void @juliair.copy_references(ptr addrspace(10), ptr addrspace(11), ptr addrspace(11), i64)
declare void @juliair.fill_references(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), i64)

@object = external global [4 x i64]
declare void @collect()

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %child) {
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(
      ptr addrspace(10) addrspacecast (ptr @object to ptr addrspace(10)), ptr addrspace(11) addrspacecast (ptr @object to ptr addrspace(11)), ptr addrspace(10) %child)
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) poison, ptr addrspace(11) undef, ptr addrspace(10) %child)
  call void @juliair.copy_references(ptr addrspace(10) null, ptr addrspace(11) null, ptr addrspace(11) null, i64 0)
  call void @juliair.fill_references(ptr addrspace(10) undef, ptr addrspace(11) poison, ptr addrspace(10) undef, i64 undef)
  call void @collect()
  ret void
}
