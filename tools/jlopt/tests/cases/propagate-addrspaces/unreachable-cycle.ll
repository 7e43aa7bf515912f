; Cycles in unreachable code end.
; RUN: --julia=1.12 -passes=jl-propagate-addrspaces
; NEXT: store i8 0, ptr addrspace(11) %self
; NEXT: select i1 %c, ptr %plain, ptr poison

define void @f(ptr %plain, i1 %c) {
  ret void
dead:
  %self = getelementptr i8, ptr addrspace(11) %self, i64 1
  store i8 0, ptr addrspace(11) %self
  %cast = addrspacecast ptr %plain to ptr addrspace(11)
  %either = select i1 %c, ptr addrspace(11) %cast, ptr addrspace(11) %self
  store i8 1, ptr addrspace(11) %either
  ret void
}
