; An invoke cannot switch the GC state.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: Intrinsic
; ERROR: in function `f`
; AT: invoke

target triple = "x86_64-unknown-linux-gnu"
declare void @first()
declare i32 @personality(...)

define void @f() personality ptr @personality {
top:
  invoke void @first() [ "gc-transition"() ] to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}
