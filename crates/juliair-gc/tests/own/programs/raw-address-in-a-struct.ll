; ERROR: may have been freed
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %fields = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %address = call ptr @julia.pointer_from_objref(ptr addrspace(11) %fields)
  %slice = insertvalue { ptr, i64 } zeroinitializer, ptr %address, 0
  call void @stop(ptr %t)
  %start = extractvalue { ptr, i64 } %slice, 0
  %result = load i64, ptr %start
  ret i64 %result
}
