; A buffer that is still read when its loop makes the next cannot share its memory.
; RUN: --julia=1.12 -passes=jl-stack-buffers
; UNCHANGED

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128-ni:10:11:12:13"
@task = external global i8
declare i1 @again()
declare ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10), ptr)
declare ptr addrspace(10) @jl_alloc_genericmemory_unchecked(ptr, i64, ptr)

define void @f(ptr %ptls, i64 %bytes, i64 %index, ptr addrspace(10) %first) {
top:
  br label %loop
loop:
  %last = phi ptr addrspace(10) [%first, %top], [%memory, %loop]
  %memory = call ptr addrspace(10) @jl_alloc_genericmemory_unchecked(ptr %ptls, i64 %bytes, ptr @task)
  %header = addrspacecast ptr addrspace(10) %memory to ptr addrspace(11)
  store i64 %bytes, ptr addrspace(11) %header
  %place = getelementptr inbounds i8, ptr addrspace(11) %header, i64 8
  %data = load ptr, ptr addrspace(11) %place
  %elements = call ptr addrspace(13) @julia.gc_loaded(ptr addrspace(10) %memory, ptr %data)
  %element = getelementptr i8, ptr addrspace(13) %elements, i64 %index
  %last_header = addrspacecast ptr addrspace(10) %last to ptr addrspace(11)
  %length = load i64, ptr addrspace(11) %last_header
  store i64 %length, ptr addrspace(13) %element
  %goes_on = call i1 @again()
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}
