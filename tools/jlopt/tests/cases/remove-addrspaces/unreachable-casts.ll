; Casts that feed each other in unreachable code go.
; RUN: --julia=1.12 -passes=jl-remove-addrspaces
; NEXT: store i8 0, ptr poison
; NONE: addrspace({{1[0-3]}})

define void @f() {
  ret void
dead:
  %a = addrspacecast ptr addrspace(11) %b to ptr addrspace(10)
  %b = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  store i8 0, ptr addrspace(11) %b
  ret void
}
