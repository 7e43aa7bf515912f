; An array keeps a large alignment past the header.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: call align 64 ptr @julia.new_gc_frame(i32 10)
; NEXT: get_gc_frame_slot(ptr %gcframe, i32 6)

target triple = "x86_64-unknown-linux-gnu"
declare void @fill(ptr)

define void @f() {
  %roots = alloca ptr addrspace(10), i32 4, align 64
  call void @fill(ptr %roots)
  ret void
}
