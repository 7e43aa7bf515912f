; ERROR: said never to collect
define ptr addrspace(10) @pure(ptr "gc-thread" %t, i64 %n) memory(read) {
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n)
  ret ptr addrspace(10) %box
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %box = call ptr addrspace(10) @pure(ptr %t, i64 %n)
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
