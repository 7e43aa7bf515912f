; That stops at `noinline`.
; RUN: --collector=%c/moving.json -passes=jl-specialize,jl-stack-buffers
; IN: @f
; NEXT: @numbers(

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define ptr addrspace(10) @numbers(ptr "gc-thread" %thread, i64 %bytes) noinline {
  %array = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 %bytes, ptr null)
  store i64 %bytes, ptr addrspace(10) %array
  ret ptr addrspace(10) %array
}

define i64 @f(ptr "gc-thread" %thread, i64 %bytes, i64 %offset) {
  %array = call ptr addrspace(10) @numbers(ptr %thread, i64 %bytes)
  %fields = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
  %place = getelementptr inbounds i8, ptr addrspace(11) %fields, i64 %offset
  %x = load i64, ptr addrspace(11) %place
  ret i64 %x
}
