; An object in a copied parameter is rooted.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: @julia.push_gc_frame

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @first()

define ptr addrspace(10) @f(ptr byval({
  i64, ptr addrspace(10) }) %copy) {
  %field = getelementptr i8, ptr %copy, i64 8
  %x = call ptr addrspace(10) @make()
  store ptr addrspace(10) %x, ptr %field
  call void @first()
  %y = load ptr addrspace(10), ptr %field
  ret ptr addrspace(10) %y
}
