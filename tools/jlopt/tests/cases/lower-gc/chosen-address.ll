; The field that is not chosen holds a number, so it must not be loaded as a reference.
; RUN: --collector=%c/plain.json -passes=jl-protect-objects,instcombine
; NONE: {{select i1 [^,]*, ptr addrspace\(10\)}}
; RUN: --collector=%c/plain.json -passes=jl-lower-gc<check>
; NONE: volatile
declare ptr addrspace(10) @make()
declare void @collect()
declare void @use(ptr addrspace(10))
declare void @take(ptr addrspace(10), ptr addrspace(10), i64)

define void @f(ptr "gc-thread" %thread, ptr addrspace(10) %object, i1 %is_object) {
  %fallback = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  %payload = getelementptr i8, ptr addrspace(11) %fallback, i64 8
  %number = load i64, ptr addrspace(11) %payload, align 8
  %default = load ptr addrspace(10), ptr addrspace(11) %fallback, align 8
  %address = select i1 %is_object, ptr addrspace(11) %payload, ptr addrspace(11) %fallback
  %value = load ptr addrspace(10), ptr addrspace(11) %address, align 8
  call void @collect()
  call void @take(ptr addrspace(10) %value, ptr addrspace(10) %default, i64 %number)
  ret void
}
