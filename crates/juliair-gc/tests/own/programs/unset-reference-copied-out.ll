; A function that never collects copies a variable whose reference it has not set.
define void @dirty() noinline {
  %junk = alloca [64 x i64]
  call void @llvm.memset.p0.i64(ptr %junk, i8 66, i64 512, i1 true)
  ret void
}

define void @none(ptr sret({ i64, ptr addrspace(10) }) %out) noinline {
  %option = alloca { i64, ptr addrspace(10) }
  store i64 0, ptr %option
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %option, i64 16, i1 false)
  ret void
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %option = alloca { i64, ptr addrspace(10) }
  call void @dirty()
  call void @none(ptr sret({ i64, ptr addrspace(10) }) %option)
  call void @stop(ptr %t)
  %tag = load i64, ptr %option
  %is_none = icmp eq i64 %tag, 0
  br i1 %is_none, label %none, label %some
none:
  ret i64 %n
some:
  %payload = getelementptr i8, ptr %option, i64 8
  %box = load ptr addrspace(10), ptr %payload
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
