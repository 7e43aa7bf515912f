; LLVM would forward the word as an integer, across the second allocation.
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %first = call ptr addrspace(10) @nested(ptr %t, i64 %n)
  %second = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %from = addrspacecast ptr addrspace(10) %first to ptr addrspace(11)
  %through = addrspacecast ptr addrspace(10) %second to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %through, ptr addrspace(11) %from, i64 8, i1 false)
  %third = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %to = addrspacecast ptr addrspace(10) %third to ptr addrspace(11)
  call void @llvm.memcpy.p11.p11.i64(ptr addrspace(11) %to, ptr addrspace(11) %through, i64 8, i1 false)
  %result = call i64 @unnest(ptr addrspace(10) %third)
  ret i64 %result
}
