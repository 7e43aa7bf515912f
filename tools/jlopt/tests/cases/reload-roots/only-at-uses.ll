; A reference is stored once, and reloaded only where it is used. The callee roots its argument.
; RUN: --collector=%c/moving.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; STORY: frame(1) push 0=%argument collect collect collect 0=null use pop
; COUNT: 1 = load
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %argument) {
  call void @collect()
  call void @collect()
  call void @collect()
  call void @use(ptr addrspace(10) %argument)
  ret void
}
