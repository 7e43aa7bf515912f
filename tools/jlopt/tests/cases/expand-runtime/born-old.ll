; A barrier on a new object goes only if the cell is no larger than `largest_young_cell`, which is 0 unless it is given.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; IN: @small
; NONE: @cards
; IN: @large
; COUNT: 1 @cards
; IN: @any
; COUNT: 1 @cards
; RUN: --collector=%c/log-bit.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; COUNT: 3 call void @log(

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define ptr addrspace(10) @small(ptr "gc-thread" %thread, ptr addrspace(10) %child, i64 %size) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 56, ptr null)
  %slot = addrspacecast ptr addrspace(10) %new to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %new, ptr addrspace(11) %slot, ptr addrspace(10) %child)
  ret ptr addrspace(10) %new
}

define ptr addrspace(10) @large(ptr "gc-thread" %thread, ptr addrspace(10) %child, i64 %size) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 64, ptr null)
  %slot = addrspacecast ptr addrspace(10) %new to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %new, ptr addrspace(11) %slot, ptr addrspace(10) %child)
  ret ptr addrspace(10) %new
}

define ptr addrspace(10) @any(ptr "gc-thread" %thread, ptr addrspace(10) %child, i64 %size) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 %size, ptr null)
  %slot = addrspacecast ptr addrspace(10) %new to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %new, ptr addrspace(11) %slot, ptr addrspace(10) %child)
  ret ptr addrspace(10) %new
}
