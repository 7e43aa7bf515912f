; `optnone` functions are skipped.
; RUN: --julia=1.12 -passes=loop(LowerSIMDLoop)
; NEXT: %next = fadd double
; NEXT: julia.simdloop

define double @f(ptr %p, double %y, i1 %again) noinline optnone {
entry:
  %outside = fmul double %y, %y
  br label %loop
loop:
  %total = phi double [ 0.0, %entry ], [ %next, %loop ]
  %next = fadd double %total, %y
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret double %next
}

!0 = distinct !{!0, !"julia.simdloop"}
