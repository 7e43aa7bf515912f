; Dialects differ in clears and in trusting argument arrays.
; RUN: --julia=1.11 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: new_gc_frame(i32 1)
; NONE: store ptr addrspace(10) null
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: new_gc_frame(i32 1)
; NEXT: store ptr addrspace(10) null
; RUN: --julia=1.13 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: new_gc_frame(i32 2)

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))

define void @f(ptr %arguments) {
  %a = load ptr addrspace(10), ptr %arguments
  %b = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %b)
  call void @use(ptr addrspace(10) %a)
  ret void
}
