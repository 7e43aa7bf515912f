; A call that may collect reads the frame, whatever it returns and whatever it claims, so the root's store stays.
; RUN: --julia=1.12 -passes=function(jl-late-lower-gc-frame<check>,jl-final-lower-gc,gvn,dse)
; NEXT: store ptr addrspace(10) %x
; NEXT: call i64 @reserve()
; NEXT: store ptr addrspace(10) %y
; NEXT: call ptr addrspace(10) %allocator()
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @make()
declare i64 @reserve() nounwind willreturn memory(inaccessiblemem: readwrite)
define ptr addrspace(10) @number() {
  %stack = call ptr @julia.get_pgcstack()
  %x = call ptr addrspace(10) @make()
  %reserved = call i64 @reserve()
  ret ptr addrspace(10) %x
}
define ptr addrspace(10) @indirect(ptr %allocator) {
  %stack = call ptr @julia.get_pgcstack()
  %y = call ptr addrspace(10) @make()
  %z = call ptr addrspace(10) %allocator() nounwind willreturn memory(inaccessiblemem: readwrite)
  ret ptr addrspace(10) %y
}
