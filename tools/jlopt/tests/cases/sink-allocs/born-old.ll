; An object is rebuilt without barriers, so it is sunk only if it is born young.
; RUN: --collector=%c/cards.json -passes=jl-sink-allocs
; RUN: --collector=%c/snapshot.json -passes=jl-sink-allocs
; NEXT: rare:
; NEXT: @julia.gc_alloc_obj(
; RUN: --collector=%c/log-bit.json -passes=jl-sink-allocs
; UNCHANGED

declare void @julia.write_barrier(ptr addrspace(10), ...)
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

declare void @use(ptr addrspace(10))

define void @f(ptr addrspace(10) %child, i1 %is_rare) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  %slot = addrspacecast ptr addrspace(10) %new to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %slot
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %new, ptr addrspace(10) %child)
  br i1 %is_rare, label %rare, label %done
rare:
  call void @use(ptr addrspace(10) %new)
  br label %done
done:
  ret void
}
