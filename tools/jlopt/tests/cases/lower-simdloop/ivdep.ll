; Markers go and other properties stay; `ivdep` makes accesses parallel.
; RUN: --julia=1.12 -passes=loop-mssa(jl-lower-simdloop)
; NEXT: align 8, !llvm.mem.parallel_loop_access !{{\d+}}
; NEXT: !{{\d+}} = !{!{{\d+}}}
; NEXT: !{{\d+}} = distinct !{!{{\d+}}, !{{\d+}}}
; NONE: julia
; NONE: reassoc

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

!0 = distinct !{!0, !"julia.ivdep", !"julia.loopinfo_marker", !{!"llvm.loop.unroll.disable"}}
