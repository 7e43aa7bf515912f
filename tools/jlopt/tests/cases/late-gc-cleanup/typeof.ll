; The type of an object is the word before it, without the collector's bits, and needs no runtime.
; RUN: --julia=1.12 -passes=jl-late-gc-cleanup
; RUN: --julia=1.13 -passes=jl-drop-runtime,jl-late-gc-cleanup
; IN: @type_of
; NEXT: getelementptr inbounds i64, ptr addrspace(10) %object, i64 -1
; NEXT: load atomic
; NEXT: , -16
; NONE: @julia.typeof

declare ptr addrspace(10) @julia.typeof(ptr addrspace(10))

define ptr addrspace(10) @type_of(ptr addrspace(10) %object) {
  %type = call ptr addrspace(10) @julia.typeof(ptr addrspace(10) %object)
  ret ptr addrspace(10) %type
}
