; A function in the IR of Julia 1.12, for the demo to lower where there is no Julia. In Julia it would read:
;
;     function remember!(holder::Base.RefValue{Any}, n::Int)
;         scratch = Ref(n)
;         box = Ref(scratch[] + 1)
;         work()
;         holder[] = box
;     end
;
; `scratch` never escapes, so its allocation goes. `box` needs a root across `work`, and its store a write barrier.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@ref_of_int = external global i8

declare ptr @julia.get_pgcstack()
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare void @work()

define ptr addrspace(10) @remember(ptr addrspace(10) %holder, i64 %n) {
top:
  %pgcstack = call ptr @julia.get_pgcstack()
  %task = getelementptr inbounds i8, ptr %pgcstack, i64 -152
  %type = addrspacecast ptr @ref_of_int to ptr addrspace(10)
  %scratch = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %scratch.value = addrspacecast ptr addrspace(10) %scratch to ptr addrspace(11)
  store i64 %n, ptr addrspace(11) %scratch.value
  %read = load i64, ptr addrspace(11) %scratch.value
  %next = add i64 %read, 1
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
  %box.value = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 %next, ptr addrspace(11) %box.value
  call void @work()
  %holder.value = addrspacecast ptr addrspace(10) %holder to ptr addrspace(11)
  store atomic ptr addrspace(10) %box, ptr addrspace(11) %holder.value release, align 8
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %holder, ptr addrspace(10) %box)
  ret ptr addrspace(10) %box
}
