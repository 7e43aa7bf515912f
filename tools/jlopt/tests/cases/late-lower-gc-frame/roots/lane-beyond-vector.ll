; A lane beyond its vector roots nothing.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; IN: @f
; NONE: store ptr addrspace(10)

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use_both(<2 x ptr addrspace(11)>)

define void @f(<2 x ptr addrspace(11)> %old, i128 %lane) {
  %a = call ptr addrspace(10) @make()
  %inside = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %both = insertelement <2 x ptr addrspace(11)> %old, ptr addrspace(11) %inside, i128 2
  %other = call ptr addrspace(10) @make()
  call void @use_both(<2 x ptr addrspace(11)> %both)
  ret void
}
