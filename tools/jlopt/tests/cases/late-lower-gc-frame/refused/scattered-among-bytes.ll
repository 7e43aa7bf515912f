; Objects that a loop scatters among bytes cannot be rooted.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; AT: %place

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()

define void @f(i1 %again) {
top:
  %mixed = alloca [128 x i8]
  br label %loop
loop:
  %index = phi i64 [ 0, %top ], [ %next, %loop ]
  %a = call ptr addrspace(10) @make()
  %place = getelementptr { ptr addrspace(10), i64 }, ptr %mixed, i64 %index
  store ptr addrspace(10) %a, ptr %place
  %next = add i64 %index, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}
