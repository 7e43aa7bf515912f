; The type of an `sret` need not show its references. They are listed in the frame, or else refused.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<unoptimized;check>
; IN: @f
; NEXT: getelementptr inbounds i8, ptr %bytes
; NEXT: store ptr {{%\d+}}, ptr %gc_slot
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<unoptimized;check>
; ERROR: where the type of their alloca has no references
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))

define void @fill(ptr sret([16 x i8]) %result, ptr "gc-thread" %thread) {
  %object = call ptr addrspace(10) @make()
  store ptr addrspace(10) %object, ptr %result
  ret void
}

define void @f(ptr "gc-thread" %thread) {
  %bytes = alloca [16 x i8], align 8
  call void @fill(ptr sret([16 x i8]) %bytes, ptr %thread)
  call void @collect()
  %object = load ptr addrspace(10), ptr %bytes
  call void @use(ptr addrspace(10) %object)
  ret void
}
