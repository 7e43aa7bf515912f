; A parameter is stored at the entry, also once all its uses are of reloads.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<unoptimized;check>
; NEXT: store ptr %object
; NEXT: cleanuppad
declare void @collect()
declare void @use(ptr addrspace(10))
declare i32 @__gxx_wasm_personality_v0(...)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %object) personality ptr @__gxx_wasm_personality_v0 {
  invoke void @collect() to label %done unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  call void @use(ptr addrspace(10) %object) [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
done:
  ret void
}
