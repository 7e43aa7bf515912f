; A loop pushes and stores once on the edge that enters it.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check>
; STORY: top: frame(1) push make loop: 0=%a use done: pop
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check;tuned>
; STORY: top: frame(1) make _: push 0=%a loop: use _: pop done:

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))

define i32 @f(i1 %skips, i1 %again) {
top:
  %a = call ptr addrspace(10) @make()
  br i1 %skips, label %done, label %loop
loop:
  call void @use(ptr addrspace(10) %a)
  br i1 %again, label %loop, label %done
done:
  %result = phi i32 [ 0, %top ], [ 1, %loop ]
  ret i32 %result
}
