; A compared address is not given to the other object.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: frame(1) push make 0=%a make pop

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()

define i1 @f() {
  %a = call ptr addrspace(10) @make()
  %b = call ptr addrspace(10) @make()
  %same = icmp eq ptr addrspace(10) %a, %b
  ret i1 %same
}
