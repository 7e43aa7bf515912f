; An object that never escapes is zeroed though it passes through a select.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: i8 0, i64 16,

target triple = "x86_64-unknown-linux-gnu"
declare void @first()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))

define void @f(ptr %task, ptr addrspace(10) %type, i1 %c) {
  %new = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 16, ptr addrspace(10) %type)
  %either = select i1 %c, ptr addrspace(10) %new, ptr addrspace(10) %type
  call void @first()
  store i64 0, ptr addrspace(10) %either
  ret void
}
