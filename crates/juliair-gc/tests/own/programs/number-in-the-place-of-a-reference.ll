; ERROR: a number is stored where the type of a variable has a reference
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %union = alloca { i64, ptr addrspace(10) }
  %payload = getelementptr i8, ptr %union, i64 8
  store i64 %n, ptr %payload
  call void @stop(ptr %t)
  %result = load i64, ptr %payload
  ret i64 %result
}
