; So does one whose data pointer outlasts the function.
; RUN: --julia=1.12 -passes=jl-stack-buffers
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
declare ptr addrspace(10) @jl_alloc_genericmemory_unchecked(ptr, i64, ptr)

define ptr @f(ptr %ptls, i64 %bytes, i64 %index, i1 %fails) {
top:
  %memory = call ptr addrspace(10) @jl_alloc_genericmemory_unchecked(ptr %ptls, i64 %bytes, ptr @task)
  %header = addrspacecast ptr addrspace(10) %memory to ptr addrspace(11)
  store i64 %bytes, ptr addrspace(11) %header
  %place = getelementptr inbounds i8, ptr addrspace(11) %header, i64 8
  %data = load ptr, ptr addrspace(11) %place
  %elements = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
  %element = getelementptr i8, ptr addrspace(13) %elements, i64 %index
  ret ptr %data
}
