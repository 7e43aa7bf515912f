; A region with a safepoint in it pins, or is refused if the collector cannot.
; RUN: --collector=%c/pinning.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; STORY: frame(3) push 2=%object preserve collect 2=null end pop
; NEXT: store i64 0
; NEXT: store i64 1
; RUN: --collector=%c/moving.json -passes=jl-prepare-gc
; REFUSED: UnsupportedInput
; ERROR: the collector moves objects and cannot pin
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %object) {
  %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %object)
  call void @collect()
  call void @llvm.julia.gc_preserve_end(token %region)
  ret void
}
