; With tuning, one store serves both branches.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check;tuned>
; IN: @f
; COUNT: 1 store ptr addrspace(10) %a

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @first()
declare void @throw(ptr addrspace(10)) noreturn

define void @f(i1 %c) {
top:
  %a = call ptr addrspace(10) @make()
  br i1 %c, label %left, label %right
left:
  call void @use(ptr addrspace(10) %a)
  call void @first()
  ret void
right:
  call void @use(ptr addrspace(10) %a)
  call void @throw(ptr addrspace(10) null)
  ret void
}
