; BARRIER: generational
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %parent = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %child = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  %is_null = icmp eq ptr addrspace(10) %child, null
  br i1 %is_null, label %done, label %barrier
barrier:
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %field, ptr addrspace(10) %child)
  br label %done
done:
  call void @stop(ptr %t)
  %result = call i64 @unnest(ptr addrspace(10) %parent)
  ret i64 %result
}
