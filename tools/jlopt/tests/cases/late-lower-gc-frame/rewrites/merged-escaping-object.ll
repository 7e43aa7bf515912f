; An object that escapes through a select is not zeroed.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NONE: @llvm.memset

target triple = "x86_64-unknown-linux-gnu"
declare void @use(ptr addrspace(10))
declare void @first()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @f(ptr %task, ptr addrspace(10) %type, i1 %c) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
  %either = select i1 %c, ptr addrspace(10) %new, ptr addrspace(10) %type
  call void @first()
  call void @use(ptr addrspace(10) %either)
  ret void
}
