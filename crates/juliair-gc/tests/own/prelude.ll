declare nonnull align 8 ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr) nounwind willreturn allockind("alloc,zeroed") memory(read, inaccessiblemem: readwrite)
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @llvm.memcpy.p11.p11.i64(ptr addrspace(11), ptr addrspace(11), i64, i1)
declare void @llvm.memcpy.p11.p0.i64(ptr addrspace(11), ptr, i64, i1)
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare ptr addrspace(10) @identity(ptr addrspace(10))
declare void @copy_word(ptr, ptr)
declare void @stop(ptr)

; An object of one field, which holds %n as an immediate.
define ptr addrspace(10) @box(ptr "gc-thread" %t, i64 %n) noinline {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %doubled = shl i64 %n, 1
  %bits = or i64 %doubled, 1
  store i64 %bits, ptr addrspace(11) %field
  ret ptr addrspace(10) %box
}

define i64 @unbox(ptr addrspace(10) %box) noinline "gc-leaf-function" {
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %bits = load i64, ptr addrspace(11) %field
  %n = lshr i64 %bits, 1
  ret i64 %n
}

; An object of one field, which holds a box of %n.
define ptr addrspace(10) @nested(ptr "gc-thread" %t, i64 %n) noinline {
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %outer = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %field = addrspacecast ptr addrspace(10) %outer to ptr addrspace(11)
  store ptr addrspace(10) %box, ptr addrspace(11) %field, !gc.no_barrier !{}
  ret ptr addrspace(10) %outer
}

define i64 @unnest(ptr addrspace(10) %outer) noinline "gc-leaf-function" {
  %field = addrspacecast ptr addrspace(10) %outer to ptr addrspace(11)
  %box = load ptr addrspace(10), ptr addrspace(11) %field
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}

