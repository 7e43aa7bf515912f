; The register of the second result still holds an argument.
define weak { i64, ptr addrspace(10) } @none(i64 %a, i64 %b, i64 %c) noinline {
  ret { i64, ptr addrspace(10) } { i64 0, ptr addrspace(10) undef }
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %option = call { i64, ptr addrspace(10) } @none(i64 4096, i64 4096, i64 4096)
  call void @stop(ptr %t)
  %tag = extractvalue { i64, ptr addrspace(10) } %option, 0
  %is_none = icmp eq i64 %tag, 0
  br i1 %is_none, label %none, label %some
none:
  ret i64 %n
some:
  %box = extractvalue { i64, ptr addrspace(10) } %option, 1
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
