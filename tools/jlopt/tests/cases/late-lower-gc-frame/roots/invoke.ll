; An invoke is a safepoint and its pad relinks the frame.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: frame(1) push make 0=%a first done: pop pad: pop push use pop

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @first()
declare i32 @personality(...)

define ptr addrspace(10) @f() personality ptr @personality {
top:
  %a = call ptr addrspace(10) @make()
  invoke void @first() to label %done unwind label %pad
done:
  ret ptr addrspace(10) %a
pad:
  %caught = landingpad { ptr, i32 } cleanup
  call void @use(ptr addrspace(10) %a)
  resume { ptr, i32 } %caught
}
