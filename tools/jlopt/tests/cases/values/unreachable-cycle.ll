; In unreachable code a call may be its own answer, and a phi may have no source.
; RUN: --collector=%c/nan-boxed.json -passes=jl-fold-words
; UNCHANGED
; RUN: --collector=%c/nan-boxed.json -passes=jl-lower-gc<unoptimized;check>
; NONE: juliair.

declare ptr addrspace(10) @juliair.box_float(double)
declare double @juliair.unbox_float(ptr addrspace(10))
declare i1 @juliair.is_object(ptr addrspace(10))
declare ptr addrspace(10) @juliair.word_of(i64)
declare i64 @juliair.bits_of(ptr addrspace(10))

define void @f() {
entry:
  ret void
dead:
  %any = phi ptr addrspace(10) [ %any, %dead ]
  %word = call ptr addrspace(10) @juliair.box_float(double %number)
  %number = call double @juliair.unbox_float(ptr addrspace(10) %word)
  %other = call ptr addrspace(10) @juliair.word_of(i64 %bits)
  %bits = call i64 @juliair.bits_of(ptr addrspace(10) %other)
  %is_object = call i1 @juliair.is_object(ptr addrspace(10) %any)
  br label %dead
}
