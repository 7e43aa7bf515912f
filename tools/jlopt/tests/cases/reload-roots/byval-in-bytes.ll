; A load shows where a `byval` parameter has a reference.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<unoptimized;check>
; NEXT: getelementptr inbounds i8, ptr %bytes
; NEXT: store ptr {{%\d+}}, ptr %gc_slot
declare void @collect()
declare void @use(ptr addrspace(10))

define void @f(ptr "gc-thread" %thread, ptr byval([24 x i8]) align 8 %bytes) {
  call void @collect()
  %object = load ptr addrspace(10), ptr %bytes
  call void @use(ptr addrspace(10) %object)
  ret void
}
