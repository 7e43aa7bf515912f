; The pass marks one unshared product of a contracting sum up to 1.11.
; RUN: --julia=1.11 -passes=jl-combine-muladd
; NEXT: %left = fmul contract
; COUNT: 1 fmul contract
; RUN: --julia=1.12 -passes=CombineMulAdd
; NONE: fmul contract

define double @f(double %x) {
  %left = fmul double %x, %x
  %right = fmul double %x, %x
  %both = fsub contract double %left, %right
  %twice = fmul double %x, %both
  %doubled = fadd contract double %twice, %twice
  %strict = fmul double %x, %doubled
  %sum = fadd double %strict, %x
  ret double %sum
}
