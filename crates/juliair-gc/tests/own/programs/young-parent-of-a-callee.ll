; If the child's allocation were sunk to the call, the parent would be old at the store.
; BARRIER: generational
define void @initialise(ptr addrspace(10) %parent, ptr addrspace(10) %child) noinline {
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %field, !gc.no_barrier !{}
  ret void
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %child = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %field = addrspacecast ptr addrspace(10) %child to ptr addrspace(11)
  store i64 15, ptr addrspace(11) %field
  %parent = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %is_wanted = icmp eq i64 %n, 7
  br i1 %is_wanted, label %wanted, label %other
wanted:
  call void @initialise(ptr addrspace(10) %parent, ptr addrspace(10) %child)
  call void @stop(ptr %t)
  %result = call i64 @unnest(ptr addrspace(10) %parent)
  ret i64 %result
other:
  ret i64 0
}
