; ERROR: said never to collect
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n) "gc-leaf-function"
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
