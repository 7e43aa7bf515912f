; Objects that never meet share a slot and a dead one is cleared.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: frame(1) push make 0=%a use 0=null make 0=%b use 0=null first pop

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @first()

define void @f() {
  %a = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %a)
  %b = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %b)
  call void @first()
  ret void
}
