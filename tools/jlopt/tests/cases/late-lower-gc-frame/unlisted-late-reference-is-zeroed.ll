; The bundle lists one reference, and LLVM has deleted the first store to the other.
; RUN: --julia=1.15 --fact=task-ptls=168 -passes=jl-late-lower-gc-frame
; NEXT: @julia.gc_alloc_bytes
; NEXT: call void @llvm.memset
; NEXT: call void @collect()
declare ptr @julia.get_pgcstack()
declare noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define ptr addrspace(10) @f(ptr %task, ptr addrspace(10) %type) {
  %chain = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type) [ "julia.gc_alloc_ptr_offsets"(i64 8) ]
  call void @collect()
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  store ptr addrspace(10) %type, ptr addrspace(11) %field
  ret ptr addrspace(10) %object
}
