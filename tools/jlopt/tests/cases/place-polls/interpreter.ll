; An object that one turn makes and a later turn writes to does not keep the poll out of the loop.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-place-polls,jl-prune-polls
; COUNT: 1 call void @julia.safepoint(

declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define void @run(ptr "gc-thread" %thread, ptr %code, ptr addrspace(10) %start) {
  %accumulator = alloca ptr addrspace(10)
  store ptr addrspace(10) %start, ptr %accumulator
  br label %dispatch
dispatch:
  %makes = load volatile i1, ptr %code
  br i1 %makes, label %make, label %set
make:
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  store ptr addrspace(10) %new, ptr %accumulator
  br label %dispatch
set:
  %parent = load ptr addrspace(10), ptr %accumulator
  %slot = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) %start, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %slot, ptr addrspace(10) %start)
  br label %dispatch
}
