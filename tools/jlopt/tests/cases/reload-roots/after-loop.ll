; What is only used after a loop is not reloaded on each turn.
; RUN: --collector=%c/moving.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; NEXT: done:
; NEXT: = load ptr addrspace(10)
; COUNT: 1 = load
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
declare i1 @goes_on()

define ptr addrspace(10) @f(ptr "gc-thread" %thread, ptr addrspace(10) %kept) {
entry:
  br label %loop
loop:
  %again = call i1 @goes_on()
  br i1 %again, label %loop, label %done
done:
  ret ptr addrspace(10) %kept
}
