; LLVM has deleted the stores to the fields that nothing but the collector reads.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; NEXT: @julia.gc_alloc_bytes
; NEXT: call void @llvm.memset
; NEXT: call void @collect()
target triple = "x86_64-unknown-linux-gnu"
declare ptr @julia.get_pgcstack()
declare noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @collect()

define i1 @f(ptr %task, ptr addrspace(10) %type, ptr addrspace(10) %other) {
  %chain = call ptr @julia.get_pgcstack()
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
  call void @collect()
  %is_same = icmp eq ptr addrspace(10) %object, %other
  ret i1 %is_same
}
