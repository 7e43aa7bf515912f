; A loop that has only the marker is left as it is.
; RUN: --julia=1.12 -passes=loop-mssa(jl-lower-simdloop)
; NEXT: fadd double
; NEXT: julia.loopinfo_marker

define double @f(ptr %p, double %y, i1 %again) {
entry:
  %outside = fmul double %y, %y
  br label %loop
loop:
  %total = phi double [ 0.0, %entry ], [ %next, %loop ]
  %x = load double, ptr %p
  %next = fadd double %total, %x
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret double %next
}

!0 = distinct !{!0, !"julia.loopinfo_marker"}
