; LLVM has found the index to be 0, and deleted the first store to that field.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; NEXT: @julia.gc_alloc_bytes
; NEXT: call void @llvm.memset
; NEXT: call void @collect()
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type, i64 %index) {
  %chain = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  call void @collect()
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %field = getelementptr ptr addrspace(10), ptr addrspace(11) %fields, i64 %index
  store ptr addrspace(10) %type, ptr addrspace(11) %field
  ret ptr addrspace(10) %object
}
