; A call that LLVM later makes direct must not get the callee's promises, nor those of a C function's name.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<check>
; NONE: returned
; NONE: noalias
; NONE: memory(inaccessiblemem: readwrite)
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<check>,default<O2>
; IN: @by_name
; NEXT: @cbrt(double %x)
; THEN: %object.reloaded = load ptr
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare noalias ptr addrspace(10) @new()
declare ptr addrspace(10) @same(ptr addrspace(10) returned) memory(inaccessiblemem: readwrite)
declare double @cbrt(double)
@table = global [2 x ptr] [ptr @same, ptr @new]

define double @by_name(ptr "gc-thread" %thread, double %x) {
  %object = call ptr addrspace(10) @make()
  %root = call double @cbrt(double %x)
  call void @use(ptr addrspace(10) %object)
  ret double %root
}
