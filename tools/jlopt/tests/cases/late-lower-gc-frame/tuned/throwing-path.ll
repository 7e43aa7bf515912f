; A path that throws pushes the frame itself.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check;tuned>
; STORY: top: frame(1) fail: push make 0=%error throw done:

target triple = "x86_64-unknown-linux-gnu"
declare ptr addrspace(10) @make()
declare void @throw(ptr addrspace(10)) noreturn

define void @f(i1 %fails) {
top:
  br i1 %fails, label %fail, label %done
fail:
  %error = call ptr addrspace(10) @make()
  call void @throw(ptr addrspace(10) %error)
  unreachable
done:
  ret void
}
