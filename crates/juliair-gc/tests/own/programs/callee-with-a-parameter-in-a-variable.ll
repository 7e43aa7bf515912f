; As unoptimised code has it.
define void @fill(ptr "gc-thread" %t, ptr %out, i64 %n) noinline {
  %out.variable = alloca ptr
  store ptr %out, ptr %out.variable
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n)
  %place = load ptr, ptr %out.variable
  store ptr addrspace(10) %box, ptr %place
  call void @stop(ptr %t)
  ret void
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %pair = alloca { ptr addrspace(10), i64 }
  call void @fill(ptr %t, ptr %pair, i64 %n)
  %box = load ptr addrspace(10), ptr %pair
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
