; From 1.14 neither lowering nor the checker takes a TBAA class for a promise of immutability.
; RUN: --julia=1.15 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: store ptr addrspace(10) %field
; RUN: --julia=1.15 --check-roots=%s
; ERROR: not rooted
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>)
; NONE: gc_frame
declare void @collect()
define ptr addrspace(10) @f(ptr addrspace(10) %a) {
top:
  %field = load ptr addrspace(10), ptr addrspace(10) %a, !tbaa !2
  call void @collect()
  ret ptr addrspace(10) %field
}
!0 = !{!"jtbaa"}
!1 = !{!"jtbaa_immut", !0, i64 0}
!2 = !{!1, !1, i64 0}
