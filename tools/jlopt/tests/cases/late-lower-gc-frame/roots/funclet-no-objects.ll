; A function that needs no frame may use funclets.
; RUN: --julia=1.15 -passes=function(jl-late-lower-gc-frame<check>)
; NEXT: catchpad
; NONE: gc_frame
target triple = "x86_64-pc-windows-msvc"
declare i32 @__CxxFrameHandler3(...)
declare void @work()
define void @guarded() personality ptr @__CxxFrameHandler3 {
  invoke void @work() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  catchret from %pad to label %done
done:
  ret void
}
