; The barrier names what it loads from the field, which is what was stored.
; BARRIER: generational
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %parent = call ptr addrspace(10) @nested(ptr %t, i64 0)
  %child = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %field = addrspacecast ptr addrspace(10) %parent to ptr addrspace(11)
  store ptr addrspace(10) %child, ptr addrspace(11) %field
  %stored = load ptr addrspace(10), ptr addrspace(11) %field
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %parent, ptr addrspace(11) %field, ptr addrspace(10) %stored)
  call void @stop(ptr %t)
  %result = call i64 @unnest(ptr addrspace(10) %parent)
  ret i64 %result
}
