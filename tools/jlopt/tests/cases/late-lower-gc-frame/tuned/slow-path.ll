; A slow path pops before it joins the fast one.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check;tuned>
; STORY: top: frame(1) slow: push make 0=%a use pop done:

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))

define void @f(i32 %case) {
top:
  switch i32 %case, label %done [ i32 0, label %slow  i32 1, label %slow ]
slow:
  %a = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %a)
  br label %done
done:
  ret void
}
