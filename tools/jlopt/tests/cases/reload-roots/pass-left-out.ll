; A pipeline that leaves out a pass is refused, as it would give a program without roots.
; RUN: --collector=%c/moving.json -passes=jl-reload-roots
; REFUSED: Pipeline
; ERROR: needs `jl-split-references`
; RUN: --collector=%c/moving.json -passes=jl-late-lower-gc-frame
; REFUSED: Pipeline
; ERROR: needs `jl-reload-roots`
; RUN: --collector=%c/plain.json -passes=jl-expand-runtime,jl-final-lower-gc,jl-lower-thread-state
; ERROR: has not been through `jl-late-lower-gc-frame`
; RUN: --collector=%c/moving.json --check-roots=%s
; ERROR: a stale address is used
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))

define ptr addrspace(10) @f(ptr "gc-thread" %thread) {
  %object = call ptr addrspace(10) @make()
  call void @collect()
  ret ptr addrspace(10) %object
}
