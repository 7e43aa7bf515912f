; Both places that the copy may read have their references with their data.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; NEXT: call void @llvm.memmove
; NEXT: load ptr addrspace(10)
; NEXT: store ptr addrspace(10)
; NEXT: call void @collect()
declare ptr @julia.get_pgcstack()
declare void @collect()
declare void @read(ptr readonly)
declare void @llvm.memmove.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)

define void @f(ptr addrspace(10) %first, ptr addrspace(10) %second, i1 %which) {
  %pair = alloca { ptr addrspace(10), i64 }
  %chain = call ptr @julia.get_pgcstack()
  store ptr addrspace(10) %first, ptr %pair
  %in_object = addrspacecast ptr addrspace(10) %second to ptr addrspace(11)
  %on_stack = addrspacecast ptr %pair to ptr addrspace(11)
  %source = select i1 %which, ptr addrspace(11) %in_object, ptr addrspace(11) %on_stack
  call void @llvm.memmove.p0.p11.i64(ptr %pair, ptr addrspace(11) %source, i64 16, i1 false)
  call void @collect()
  call void @read(ptr %pair)
  ret void
}
