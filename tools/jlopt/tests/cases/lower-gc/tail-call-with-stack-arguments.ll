; LLVM 22 drops the stack arguments of a `musttail` call under `tailcc`, and forgets to pop the caller's.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<check>
; NEXT: {{ tail}} call tailcc void @seven(
; NEXT: {{ tail}} call tailcc void @one(
; NEXT: musttail call tailcc void @one(
target triple = "x86_64-unknown-linux-gnu"
declare tailcc void @one(i64)
declare tailcc void @seven(i64, i64, i64, i64, i64, i64, i64)

define tailcc void @passes_many(i64 %n) {
  tail call tailcc void @seven(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 %n)
  ret void
}

define tailcc void @takes_many(i64, i64, i64, i64, i64, i64, i64 %n) {
  musttail call tailcc void @one(i64 %n)
  ret void
}

define tailcc void @in_registers(i64 %n) {
  tail call tailcc void @one(i64 %n)
  ret void
}
