; A callee cannot rebuild a derived argument, so the caller pins its object or is refused.
; RUN: --collector=%c/pinning.json -passes=jl-expand-runtime,jl-prepare-reloads,jl-split-references,jl-reload-roots<check>
; NEXT: "juliair.has_prefix"
; RUN: --collector=%c/moving.json -passes=jl-split-references
; REFUSED: UnsupportedInput
; ERROR: a pointer into an object is passed to a call that may move the object
declare void @read(ptr addrspace(11))

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %object) {
  %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  call void @read(ptr addrspace(11) %field)
  ret void
}
