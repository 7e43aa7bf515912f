; The calls of a copy's barrier and of a placed poll belong to the funclet that they are in.
; RUN: --collector=%c/cards.json -passes=jl-lower-gc<check;polls>
; NEXT: call void @poll(ptr {{[^)]*}}) {{.*}}[ "funclet"(token %pad) ]
; RUN: --collector=%c/snapshot.json -passes=jl-lower-gc<check>
; NEXT: call void @shade({{.*}}[ "funclet"(token %pad) ]

declare void @juliair.copy_references(ptr addrspace(10), ptr addrspace(11), ptr addrspace(11), i64)
declare void @throws()
declare i32 @__CxxFrameHandler3(...)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %parent, i64 %count, ptr %flag) personality ptr @__CxxFrameHandler3 {
  invoke void @throws() to label %done unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  br label %loop
loop:
  %to = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  %from = getelementptr i8, ptr addrspace(11) %to, i64 8
  call void @juliair.copy_references(ptr addrspace(10) %parent, ptr addrspace(11) %to, ptr addrspace(11) %from, i64 %count)
      [ "funclet"(token %pad) ]
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %resume
resume:
  cleanupret from %pad unwind to caller
done:
  ret void
}
