; A second return counts though its callee never collects.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NEXT: @julia.new_gc_frame(i32 2)

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare i32 @ijl_pop_handler_noexcept() returns_twice

define void @f() {
  %a = call ptr addrspace(10) @make()
  %jumped = call i32 @ijl_pop_handler_noexcept()
  call void @use(ptr addrspace(10) %a)
  %b = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %b)
  ret void
}
