; A function may collect although one of that name in Julia's runtime does not.
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NEXT: gcframe
declare ptr addrspace(10) @make()
declare void @jl_lock_value()

define ptr addrspace(10) @f(ptr "gc-thread" %thread) {
  %object = call ptr addrspace(10) @make()
  call void @jl_lock_value()
  ret ptr addrspace(10) %object
}
