; A store of a large array would become one for each byte.
; RUN: --julia=1.11 -passes=jl-alloc-opt
; NEXT: alloca [4096 x i8]
; NEXT: call void @llvm.memset
; NONE: store [4096 x i8]
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define i8 @f(ptr %task, ptr addrspace(10) %type, i64 %index) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 4096, ptr addrspace(10) %type)
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %field = getelementptr i8, ptr addrspace(11) %fields, i64 %index
  %byte = load i8, ptr addrspace(11) %field
  ret i8 %byte
}
