; The callees do not see the type of the variable that they copy to and from.
define void @get(ptr %to, ptr addrspace(10) %outer) {
  %from = addrspacecast ptr addrspace(10) %outer to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr %to, ptr addrspace(11) %from, i64 8, i1 false)
  ret void
}

define ptr addrspace(10) @wrap(ptr "gc-thread" %t, ptr readonly %from) {
  %outer = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %to = addrspacecast ptr addrspace(10) %outer to ptr addrspace(11)
  call void @llvm.memcpy.p11.p0.i64(ptr addrspace(11) %to, ptr %from, i64 8, i1 false)
  ret ptr addrspace(10) %outer
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %variable = alloca { ptr addrspace(10) }
  %first = call ptr addrspace(10) @nested(ptr %t, i64 %n)
  call void @get(ptr %variable, ptr addrspace(10) %first)
  %second = call ptr addrspace(10) @wrap(ptr %t, ptr %variable)
  %result = call i64 @unnest(ptr addrspace(10) %second)
  ret i64 %result
}
