; Every operation is rounded and keeps its flags.
; RUN: --julia=1.12 -passes=jl-demote-float16<fp16=demote>
; NEXT: fneg nnan <vscale x 2 x float>
; NEXT: fptrunc <vscale x 2 x float>
; NEXT: fcmp ninf olt <vscale x 2 x float>
; NEXT: frem nsz float %{{\d+}}, 2.000000e+00, !fpmath
; NEXT: fmul fast half
; NEXT: ret half 0xH6800

define <vscale x 2 x i1> @vector(<vscale x 2 x half> %x) {
  %negated = fneg nnan <vscale x 2 x half> %x
  %less = fcmp ninf olt <vscale x 2 x half> %negated, %x
  ret <vscale x 2 x i1> %less
}

define half @scalar(half %x) {
  %rest = frem nsz half %x, 2.0, !fpmath !0
  %quick = fmul fast half %rest, %rest
  ret half %quick
dead:
  %cycle = fadd half %cycle, %x
  br label %dead
}

define half @constant() {
  %sum = fadd half 2048.0, 1.0
  ret half %sum
}

!0 = !{float 2.5}
