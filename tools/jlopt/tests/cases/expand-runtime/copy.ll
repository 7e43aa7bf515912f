; A copy is one `memmove` and one barrier, unless the barrier must see single slots.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; NEXT: call void @llvm.memmove
; NEXT: call void @llvm.memset.p0.i64(ptr align 1 %{{\d+}}, i8 1,
; NONE: each_slot
; RUN: --collector=%c/log-bit.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; NEXT: call void @llvm.memmove
; NEXT: call void @log(
; NONE: each_slot
; RUN: --collector=%c/snapshot.json -passes=jl-prepare-gc,jl-expand-runtime<check>
; NEXT: each_slot:
; NEXT: call void @shade(
; NEXT: store atomic ptr addrspace(10) %child, ptr addrspace(11) %slot monotonic
; NEXT: call void @llvm.memmove

declare void @juliair.copy_references(ptr addrspace(10), ptr addrspace(11), ptr addrspace(11), i64)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %parent, ptr addrspace(11) %from, i64 %count) {
  %to = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  call void @juliair.copy_references(ptr addrspace(10) %parent, ptr addrspace(11) %to, ptr addrspace(11) %from, i64 %count)
  ret void
}
