; The callee would root it as an object.
; RUN: --collector=%c/moving.json -passes=jl-prepare-gc
; ERROR: a reference plus an offset is passed
; REFUSED: GcInvariant
declare void @use(ptr addrspace(10))

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %object) {
  %inside = getelementptr i8, ptr addrspace(10) %object, i64 8
  call void @use(ptr addrspace(10) %inside)
  ret void
}
