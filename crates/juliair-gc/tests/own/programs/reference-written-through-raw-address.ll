; Only C code knows that the object in the middle holds a reference.
define i64 @main(ptr "gc-thread" %t, i64 %n) {
  %first = call ptr addrspace(10) @nested(ptr %t, i64 %n)
  %second = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 256 to ptr))
  %long = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %second)
  %short = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %first)
  %first.fields = addrspacecast ptr addrspace(10) %first to ptr addrspace(11)
  %from = call ptr @julia.pointer_from_objref(ptr addrspace(11) %first.fields)
  %second.fields = addrspacecast ptr addrspace(10) %second to ptr addrspace(11)
  %through = call ptr @julia.pointer_from_objref(ptr addrspace(11) %second.fields)
  call void @copy_word(ptr %through, ptr %from)
  call void @llvm.julia.gc_preserve_end(token %short)
  call void @stop(ptr %t)
  %box = load ptr addrspace(10), ptr %through
  call void @llvm.julia.gc_preserve_end(token %long)
  %result = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %result
}
