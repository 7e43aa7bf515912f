target triple = "x86_64-unknown-linux-gnu"

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ...)
declare void @julia.safepoint(ptr)
declare ptr @julia.typeof(ptr addrspace(10))
declare ptr addrspace(10) @generic(ptr addrspace(10))
