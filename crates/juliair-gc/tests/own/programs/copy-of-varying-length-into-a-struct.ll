; `sroa` would cut the variable where the second copy starts, and give the rest no type.
define ptr addrspace(10) @table(ptr "gc-thread" %t, i64 %n) noinline {
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %table = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 32, ptr inttoptr (i64 256 to ptr))
  %start = addrspacecast ptr addrspace(10) %table to ptr addrspace(11)
  %third = getelementptr i8, ptr addrspace(11) %start, i64 16
  store ptr addrspace(10) %box, ptr addrspace(11) %third
  ret ptr addrspace(10) %table
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %variable = alloca [2 x { ptr addrspace(10), i64 }]
  %table = call ptr addrspace(10) @table(ptr %t, i64 %n)
  %start = addrspacecast ptr addrspace(10) %table to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr %variable, ptr addrspace(11) %start, i64 32, i1 false)
  %is_long = icmp eq i64 %n, 7
  %length = select i1 %is_long, i64 24, i64 16
  %to = getelementptr i8, ptr %variable, i64 8
  %from = getelementptr i8, ptr addrspace(11) %start, i64 8
  call void @llvm.memcpy.p0.p11.i64(ptr %to, ptr addrspace(11) %from, i64 %length, i1 false)
  call void @stop(ptr %t)
  %third = getelementptr i8, ptr %variable, i64 16
  %box = load ptr addrspace(10), ptr %third
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
