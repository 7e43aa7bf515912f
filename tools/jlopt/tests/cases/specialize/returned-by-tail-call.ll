; A guaranteed tail call hands the memory for the reply on, and stays one.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<check>
; IN: @f
; NONE: @allocate
; RUN: --collector=%c/moving.json -passes=jl-specialize
; NEXT: define internal tailcc ptr addrspace(10) @first.
; NEXT: musttail call tailcc ptr addrspace(10) @second.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<no-summaries>
; IN: @f
; NEXT: @first(

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define tailcc ptr addrspace(10) @second(ptr "gc-thread" %thread, i64 %x) noinline {
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  store i64 %x, ptr addrspace(10) %cell
  ret ptr addrspace(10) %cell
}

define tailcc ptr addrspace(10) @first(ptr "gc-thread" %thread, i64 %x) noinline {
  %cell = musttail call tailcc ptr addrspace(10) @second(ptr %thread, i64 %x)
  ret ptr addrspace(10) %cell
}

define i64 @f(ptr "gc-thread" %thread, i64 %x) {
  %cell = call tailcc ptr addrspace(10) @first(ptr %thread, i64 %x)
  %y = load i64, ptr addrspace(10) %cell
  ret i64 %y
}
