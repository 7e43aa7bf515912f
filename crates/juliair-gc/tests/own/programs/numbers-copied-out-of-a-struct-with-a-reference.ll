; Only the struct's numbers go to the array, which therefore needs no type with references. `sroa` makes such copies.
define i64 @sum(ptr "gc-thread" %t, ptr readonly %numbers) noinline {
  call void @stop(ptr %t)
  %second = getelementptr i64, ptr %numbers, i64 1
  %a = load i64, ptr %numbers
  %b = load i64, ptr %second
  %sum = add i64 %a, %b
  ret i64 %sum
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %struct = alloca { ptr addrspace(10), [2 x i64] }
  %array = alloca [2 x i64]
  %box = call ptr addrspace(10) @box(ptr %t, i64 %n)
  store ptr addrspace(10) %box, ptr %struct
  %numbers = getelementptr i8, ptr %struct, i64 8
  store [2 x i64] [i64 -16, i64 16], ptr %numbers
  call void @llvm.memcpy.p0.p0.i64(ptr %array, ptr %numbers, i64 16, i1 false)
  %zero = call i64 @sum(ptr %t, ptr %array)
  %kept = load ptr addrspace(10), ptr %struct
  %number = call i64 @unbox(ptr addrspace(10) %kept)
  %result = add i64 %number, %zero
  ret i64 %result
}
