; Roots are stored before the thread lets the collector run.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: store ptr addrspace(10) %a
; NEXT: store atomic i8 2
; NEXT: call void @first() [ "other"() ]
; NEXT: store atomic i8 %old_state

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @first()

define ptr addrspace(10) @f() {
  %a = call ptr addrspace(10) @make()
  call void @first() [ "gc-transition"(), "other"() ]
  ret ptr addrspace(10) %a
}
