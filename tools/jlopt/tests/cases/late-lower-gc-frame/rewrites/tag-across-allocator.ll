; An allocator that claims to write no memory of ours may still make %parent old, so the barrier must read its tag anew.
; RUN: --julia=1.10 -passes=function(jl-late-lower-gc-frame<check>,gvn,instcombine,simplifycfg)
; NEXT: call void @julia.queue_gc_root(ptr addrspace(10) nonnull %parent)
declare ptr @julia.get_pgcstack()
declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare noalias ptr addrspace(10) @box(i64) memory(argmem: read, inaccessiblemem: readwrite)
@type = external global [8 x i64], align 16
define ptr addrspace(10) @f(ptr %task) {
  %stack = call ptr @julia.get_pgcstack()
  %parent = call noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) addrspacecast (ptr @type to ptr addrspace(10)))
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) null, ptr addrspace(11) %field
  %child = call ptr addrspace(10) @box(i64 1)
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  ret ptr addrspace(10) %parent
}
