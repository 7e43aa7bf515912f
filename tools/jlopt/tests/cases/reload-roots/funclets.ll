; Funclets get a frame, their phis go through a variable, and the allocator is called within them.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<unoptimized;check>
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NEXT: catchpad
; NEXT: @allocate({{.*}}"funclet"(token %caught)
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
declare i32 @__gxx_wasm_personality_v0(...)

define ptr addrspace(10) @f(ptr "gc-thread" %thread) personality ptr @__gxx_wasm_personality_v0 {
entry:
  %first = call ptr addrspace(10) @make()
  %second = invoke ptr addrspace(10) @make() to label %next unwind label %dispatch
next:
  invoke void @collect() to label %done unwind label %dispatch
dispatch:
  %latest = phi ptr addrspace(10) [ %first, %entry ], [ %second, %next ]
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %caught = catchpad within %switch [ptr null]
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store ptr addrspace(10) %latest, ptr addrspace(11) %field
  catchret from %caught to label %done
done:
  %result = phi ptr addrspace(10) [ %second, %next ], [ %box, %handler ]
  ret ptr addrspace(10) %result
}
