; A callee that is given another thread's state is not inlined, and one that is given ours is.
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; IN: @spawn
; NEXT: call void @child(ptr %other)
; NEXT: @allocate(ptr {{(nonnull )?}}%thread
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)

define internal void @child(ptr "gc-thread" %thread) {
  %object = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr null)
  call void @use(ptr addrspace(10) %object)
  ret void
}

define void @spawn(ptr "gc-thread" %thread, ptr %other) {
  %variable = alloca ptr
  store ptr %thread, ptr %variable
  call void @child(ptr %other)
  %own = load ptr, ptr %variable
  call void @child(ptr %own)
  ret void
}
