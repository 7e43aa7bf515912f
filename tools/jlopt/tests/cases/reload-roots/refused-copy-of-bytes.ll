; Nothing would show where the copy has its reference.
; RUN: --collector=%c/moving.json -passes=jl-lower-gc<unoptimized;check>
; ERROR: where the type of their alloca has no references
declare void @read(ptr readonly)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %object) {
  %first = alloca [16 x i8], align 8
  %second = alloca [16 x i8], align 8
  store ptr addrspace(10) %object, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  call void @read(ptr %second)
  ret void
}
