; `gvn` passes over the invariant loads of globals, and no others. A load that was volatile before stays so.
; RUN: -passes=jl-hide-constants,gvn,jl-reveal-constants
; COUNT: 2 load ptr, ptr @constant
; COUNT: 1 load ptr, ptr @variable
; COUNT: 1 load ptr, ptr %field
; COUNT: 1 load volatile ptr, ptr @device
; NONE: juliair.hidden
@constant = external global ptr
@variable = external global ptr
@device = external global ptr

declare void @use(...)

define void @twice(ptr %field) {
  %a = load ptr, ptr @constant, !invariant.load !{}
  %b = load ptr, ptr @constant, !invariant.load !{}
  %c = load ptr, ptr @variable
  %d = load ptr, ptr @variable
  %e = load ptr, ptr %field, !invariant.load !{}
  %f = load ptr, ptr %field, !invariant.load !{}
  %g = load volatile ptr, ptr @device, !invariant.load !{}
  call void (...) @use(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f, ptr %g)
  ret void
}
