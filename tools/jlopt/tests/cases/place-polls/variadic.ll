; Nothing would root the variadic arguments that the runtime passes.
; RUN: --collector=%c/moving-with-poll.json -passes=jl-place-polls
; UNCHANGED

define void @f(ptr "gc-thread" %thread, ptr %flag, ...) {
  br label %loop
loop:
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %done
done:
  ret void
}
