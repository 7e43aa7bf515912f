; A boxed word needs no root, so a `musttail` call can pass it, and no barrier.
; RUN: --collector=%c/small-integers.json -passes=jl-lower-gc<unoptimized;check>
; RUN: --collector=%c/tagged.json -passes=jl-lower-gc<check>
; RUN: --collector=%c/nan-boxed.json -passes=jl-lower-gc<check>
; NEXT: musttail call
; NONE: = alloca
; NONE: @remember

declare ptr addrspace(10) @juliair.box(i64, i64)
declare i64 @juliair.unbox(ptr addrspace(10))
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
declare void @next(ptr, ptr addrspace(10), ptr addrspace(10))

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %cell, ptr addrspace(10) %count) {
  %number = call i64 @juliair.unbox(ptr addrspace(10) %count)
  %fewer = sub i64 %number, 1
  %word = call ptr addrspace(10) @juliair.box(i64 %fewer, i64 2)
  %field = addrspacecast ptr addrspace(10) %cell to ptr addrspace(11)
  store ptr addrspace(10) %word, ptr addrspace(11) %field
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(
      ptr addrspace(10) %cell, ptr addrspace(11) %field, ptr addrspace(10) %word)
  musttail call void @next(ptr %thread, ptr addrspace(10) %cell, ptr addrspace(10) %word)
  ret void
}
