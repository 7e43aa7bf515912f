; A C++ helper with a cleanup has no GC stack, and may run on a thread that has none.
; RUN: --julia=1.12 -passes=julia<level=2;check_roots>
; NEXT: landingpad
; NONE: pgcstack
; NONE: gcframe
target triple = "x86_64-unknown-linux-gnu"
declare i32 @__gxx_personality_v0(...)
declare void @work()
declare void @tidy() nounwind
define void @helper() personality ptr @__gxx_personality_v0 {
  invoke void @work() to label %done unwind label %unwound
unwound:
  %pad = landingpad { ptr, i32 } cleanup
  call void @tidy()
  resume { ptr, i32 } %pad
done:
  ret void
}
