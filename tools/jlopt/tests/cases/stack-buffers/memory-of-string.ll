; A `Memory` that only stands for the bytes of a `String` is not made, unless the string must be shortened.
; RUN: --julia=1.12 -passes=jl-stack-buffers,sroa,simplifycfg,gvn,instcombine,simplifycfg
; IN: @f
; NEXT: ret ptr addrspace(10) %string
; NONE: genericmemory

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
declare ptr addrspace(10) @jl_string_to_genericmemory(ptr addrspace(10))
declare ptr addrspace(10) @jl_genericmemory_to_string(ptr addrspace(10), i64)

define ptr addrspace(10) @f(ptr addrspace(10) %string) {
  %memory = call ptr addrspace(10) @jl_string_to_genericmemory(ptr addrspace(10) %string)
  %header = addrspacecast ptr addrspace(10) %memory to ptr addrspace(11)
  %length = load i64, ptr addrspace(11) %header
  %place = getelementptr inbounds i8, ptr addrspace(11) %header, i64 8
  %data = load ptr, ptr addrspace(11) %place
  %bytes = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
  store i8 45, ptr addrspace(13) %bytes
  %text = call ptr addrspace(10) @jl_genericmemory_to_string(ptr addrspace(10) %memory, i64 %length)
  ret ptr addrspace(10) %text
}
