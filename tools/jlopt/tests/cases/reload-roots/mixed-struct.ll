; The collector updates a struct on the stack where it lies, so any callee may write it.
; RUN: --collector=%c/moving.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; NEXT: @llvm.memset
; NEXT: store i64 2
; NEXT: call void @fill(
; RUN: --collector=%c/moving.json --print-root-plan
; NEXT: references among other data, 2 at 0, 1 at 24
declare void @fill(ptr)

define void @f(ptr "gc-thread" %thread) {
  %struct = alloca { ptr addrspace(10), ptr addrspace(10), i64, ptr addrspace(10) }
  call void @fill(ptr %struct)
  ret void
}
