; Stack roots keep the frame to the last safepoint.
; RUN: --julia=1.12 -passes=jl-late-lower-gc-frame<check;tuned>
; STORY: top: frame(1) slow: push fill middle: more: first pop _: pop done:

target triple = "x86_64-unknown-linux-gnu"
declare void @fill(ptr)
declare void @first()

define void @f(i1 %c, i1 %d) {
top:
  %root = alloca ptr addrspace(10)
  store ptr addrspace(10) null, ptr %root
  br i1 %c, label %slow, label %done
slow:
  call void @fill(ptr %root)
  br label %middle
middle:
  br i1 %d, label %more, label %done
more:
  call void @first()
  br label %done
done:
  ret void
}
