; A pointer that may be in either of two spaces stays.
; RUN: --julia=1.12 -passes=jl-propagate-addrspaces,adce
; NEXT: load i8, ptr addrspace(11) %p

define i8 @f(ptr %plain, ptr addrspace(3) %other, i1 %c) {
  %a = addrspacecast ptr %plain to ptr addrspace(11)
  %b = addrspacecast ptr addrspace(3) %other to ptr addrspace(11)
  %p = select i1 %c, ptr addrspace(11) %a, ptr addrspace(11) %b
  %v = load i8, ptr addrspace(11) %p
  ret i8 %v
}
