; A thunk gets no frame, so one that collects is refused.
; RUN: --collector=%c/plain.json -passes=jl-prepare-gc
; REFUSED: UnsupportedInput
; ERROR: a thunk can have no roots
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))

define void @f(ptr "gc-thread" %thread) "thunk" {
  %object = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %object)
  ret void
}
