; `setjmp` takes a mask except on Windows.
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers<handler-size=400;handler-align=32;setjmp=jump>
; NEXT: i32 400, align 32
; NEXT: @jump(ptr %{{\d+}})
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers<handler-size=400;handler-align=32;setjmp=jump;setjmp-savemask=yes>
; NEXT: @jump(ptr %{{\d+}}, i32 0)
; RUN: --julia=1.12 -passes=jl-lower-exc-handlers
; REFUSED: Runtime

target triple = "x86_64-w64-mingw32"
declare { i32, ptr } @julia.except_enter(ptr) returns_twice

define void @f(i1 %c, i32 %count) {
  call { i32, ptr } @julia.except_enter(ptr null)
  ret void
}
