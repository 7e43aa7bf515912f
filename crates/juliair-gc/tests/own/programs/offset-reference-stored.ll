; ERROR: a pointer into an object is stored or returned
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %variable = alloca ptr addrspace(10)
  %pair = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 16, ptr inttoptr (i64 512 to ptr))
  %second = getelementptr i8, ptr addrspace(10) %pair, i64 8
  store ptr addrspace(10) %second, ptr %variable
  call void @stop(ptr %t)
  ret i64 %n
}
