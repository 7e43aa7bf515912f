; Something for each pass of a custom collector to do. NUMBER tells the copies apart.
define ptr addrspace(10) @work_NUMBER(ptr addrspace(10) %holder, i64 %count) {
top:
  %head = addrspacecast ptr addrspace(10) %holder to ptr addrspace(11)
  br label %loop

loop:
  %index = phi i64 [ 0, %top ], [ %next, %loop ]
  %list = phi ptr addrspace(10) [ null, %top ], [ %node, %loop ]
  %item = call ptr addrspace(10) @generic(ptr addrspace(10) %holder)
  %tag = call ptr @julia.typeof(ptr addrspace(10) %item)
  %node = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 16, ptr %tag)
  %node.item = addrspacecast ptr addrspace(10) %node to ptr addrspace(11)
  %node.rest = getelementptr inbounds i8, ptr addrspace(11) %node.item, i64 8
  store ptr addrspace(10) %item, ptr addrspace(11) %node.item
  store ptr addrspace(10) %list, ptr addrspace(11) %node.rest
  store ptr addrspace(10) %node, ptr addrspace(11) %head
  call void (ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %holder, ptr addrspace(11) %head, ptr addrspace(10) %node)
  call void @julia.safepoint(ptr null)
  %next = add nuw i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done

done:
  ret ptr addrspace(10) %node
}
