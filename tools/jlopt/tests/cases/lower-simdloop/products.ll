; Products that only feed a sum may fuse from 1.12.
; RUN: --julia=1.12 -passes=loop-mssa(jl-lower-simdloop)
; NEXT: %outside = fmul double
; NEXT: %only = fmul contract
; NEXT: %shared = fmul double
; RUN: --julia=1.11 -passes=loop-mssa(jl-lower-simdloop)
; NEXT: %only = fmul double
; NEXT: %a = fadd reassoc contract

define double @f(ptr %p, double %y, i1 %again) {
entry:
  %outside = fmul double %y, %y
  br label %loop
loop:
  %total = phi double [ 0.0, %entry ], [ %next, %loop ]
  %only = fmul double %y, %y
  %a = fadd double %total, %only
  %shared = fmul double %y, %y
  %b = fadd double %a, %shared
  store double %shared, ptr %p
  %next = fadd double %b, %outside
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret double %next
}

!0 = distinct !{!0, !"julia.simdloop"}
