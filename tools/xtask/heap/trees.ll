; Builds binary trees on juliair-heap. N stands for the target's word, WORD for its size, and FIELDS for twice that.

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, N, ptr)
declare void @julia.field_write_barrier.p11(ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...)
declare ptr addrspace(10) @make_leaf(ptr)

@kept = global ptr addrspace(10) null, !gc.root !{}

; The pair's kind has two references and the id 0.
define ptr addrspace(10) @tree(ptr "gc-thread" %thread, i32 %depth) {
  %is_leaf = icmp eq i32 %depth, 0
  br i1 %is_leaf, label %leaf, label %node

leaf:
  %made = call ptr addrspace(10) @make_leaf(ptr %thread)
  ret ptr addrspace(10) %made

node:
  %below = sub i32 %depth, 1
  %left = call ptr addrspace(10) @tree(ptr %thread, i32 %below)
  %pair = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, N FIELDS, ptr inttoptr (N 32768 to ptr))
  %first = addrspacecast ptr addrspace(10) %pair to ptr addrspace(11)
  store ptr addrspace(10) %left, ptr addrspace(11) %first
  ; The pair may be old by the time that it gets its second child.
  %right = call ptr addrspace(10) @tree(ptr %thread, i32 %below)
  %second = getelementptr inbounds i8, ptr addrspace(11) %first, N WORD
  store ptr addrspace(10) %right, ptr addrspace(11) %second
  call void (ptr addrspace(10), ptr addrspace(11), ptr addrspace(10), ...) @julia.field_write_barrier.p11(
      ptr addrspace(10) %pair, ptr addrspace(11) %second, ptr addrspace(10) %right)
  ret ptr addrspace(10) %pair
}
