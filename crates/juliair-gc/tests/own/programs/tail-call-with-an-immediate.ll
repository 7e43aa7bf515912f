; A small integer needs no root, so the frame may be gone.
define i64 @untag(ptr "gc-thread" %t, ptr addrspace(10) %small, i64 %n) noinline {
  call void @stop(ptr %t)
  %fields = addrspacecast ptr addrspace(10) %small to ptr addrspace(11)
  %address = call ptr @julia.pointer_from_objref(ptr addrspace(11) %fields)
  %bits = ptrtoint ptr %address to i64
  %result = lshr i64 %bits, 1
  ret i64 %result
}

define i64 @tag(ptr "gc-thread" %t, ptr addrspace(10) %unused, i64 %n) noinline {
  %doubled = shl i64 %n, 1
  %bits = or i64 %doubled, 1
  %address = inttoptr i64 %bits to ptr
  %small = addrspacecast ptr %address to ptr addrspace(10)
  %result = musttail call i64 @untag(ptr %t, ptr addrspace(10) %small, i64 0)
  ret i64 %result
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %result = call i64 @tag(ptr %t, ptr addrspace(10) null, i64 %n)
  ret i64 %result
}
