; The variable only ever holds the array's address, so the callee cannot write the struct that a select joins to it.
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<unoptimized;check>
; NEXT: call void @fill(
declare void @fill(ptr)
declare ptr addrspace(10) @make()

define ptr addrspace(10) @f(ptr "gc-thread" %thread, i1 %first) {
  %array = alloca [2 x ptr addrspace(10)]
  %mixed = alloca { ptr addrspace(10), i64 }
  %variable = alloca ptr
  store ptr %array, ptr %variable
  %address = load ptr, ptr %variable
  call void @fill(ptr %address)
  %object = call ptr addrspace(10) @make()
  store ptr addrspace(10) %object, ptr %mixed
  %either = select i1 %first, ptr %array, ptr %mixed
  %result = load ptr addrspace(10), ptr %either
  ret ptr addrspace(10) %result
}
