; A loop of phis, selects and GEPs is followed.
; RUN: --julia=1.12 -passes=jl-propagate-addrspaces,adce
; NEXT: phi ptr addrspace(1) [ %global, %top ]
; NEXT: inbounds i64
; NEXT: ptr addrspace(1) null
; NONE: addrspace(11)

define void @f(ptr addrspace(1) %global, i1 %c) {
top:
  %start = addrspacecast ptr addrspace(1) %global to ptr addrspace(11)
  br label %loop
loop:
  %p = phi ptr addrspace(11) [%start, %top], [%next, %loop]
  %step = getelementptr inbounds i64, ptr addrspace(11) %p, i64 1
  %next = select i1 %c, ptr addrspace(11) %step, ptr addrspace(11) null
  store i64 0, ptr addrspace(11) %next
  br label %loop
}
