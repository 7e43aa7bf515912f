; With tuning, a path that throws clears no slot.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: frame(1) push make left: 0=%a use 0=null first pop right: 0=%a use 0=null throw
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check;tuned>
; STORY: top: frame(1) push make 0=%a left: use 0=null first pop right: use throw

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
  unreachable
}
