; LLVM must not take a result or stack memory to be what it was before a collection.
; RUN: --collector=%c/moving.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; NONE: returned
; NONE: noalias %
declare ptr addrspace(10) @same(ptr addrspace(10) returned)

define ptr addrspace(10) @f(ptr "gc-thread" %thread, ptr addrspace(10) %object, ptr noalias %out) {
  store ptr addrspace(10) %object, ptr %out
  %same = call ptr addrspace(10) @same(ptr addrspace(10) %object)
  %again = load ptr addrspace(10), ptr %out
  ret ptr addrspace(10) %again
}
