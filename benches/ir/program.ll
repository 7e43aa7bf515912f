; A part of a program as a simple front end emits it: variables in memory, null checks, and a barrier for each store of a
; reference. NUMBER tells the copies apart.

define internal i64 @number_NUMBER(ptr "gc-thread" %thread, ptr addrspace(10) %box) {
  %is_null = icmp eq ptr addrspace(10) %box, null
  br i1 %is_null, label %fault, label %read
fault:
  call void @fail(ptr %thread, i64 1)
  unreachable
read:
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
}

define internal ptr addrspace(10) @box_NUMBER(ptr "gc-thread" %thread, i64 %number) {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr inttoptr (i64 128 to ptr))
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 %number, ptr addrspace(11) %field
  ret ptr addrspace(10) %box
}

define internal ptr addrspace(10) @pair_NUMBER(ptr "gc-thread" %thread, ptr addrspace(10) %left, ptr addrspace(10) %right) {
  %pair = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 16, ptr inttoptr (i64 32768 to ptr))
  %first = addrspacecast ptr addrspace(10) %pair to ptr addrspace(11)
  store ptr addrspace(10) %left, ptr addrspace(11) %first
  call void (ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %pair, ptr addrspace(11) %first, ptr addrspace(10) %left)
  %second = getelementptr inbounds i8, ptr addrspace(11) %first, i64 8
  store ptr addrspace(10) %right, ptr addrspace(11) %second
  call void (ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %pair, ptr addrspace(11) %second, ptr addrspace(10) %right)
  ret ptr addrspace(10) %pair
}

; Recursion, with an object that is live across a call.
define ptr addrspace(10) @tree_NUMBER(ptr "gc-thread" %thread, i64 %argument) {
  %depth = alloca i64
  %left = alloca ptr addrspace(10)
  store i64 %argument, ptr %depth
  %now = load i64, ptr %depth
  %is_leaf = icmp eq i64 %now, 0
  br i1 %is_leaf, label %leaf, label %fork
leaf:
  %empty = call ptr addrspace(10) @pair_NUMBER(ptr %thread, ptr addrspace(10) null, ptr addrspace(10) null)
  ret ptr addrspace(10) %empty
fork:
  %again = load i64, ptr %depth
  %below = sub i64 %again, 1
  %one = call ptr addrspace(10) @tree_NUMBER(ptr %thread, i64 %below)
  store ptr addrspace(10) %one, ptr %left
  %other = call ptr addrspace(10) @tree_NUMBER(ptr %thread, i64 %below)
  %kept = load ptr addrspace(10), ptr %left
  %node = call ptr addrspace(10) @pair_NUMBER(ptr %thread, ptr addrspace(10) %kept, ptr addrspace(10) %other)
  ret ptr addrspace(10) %node
}

; A box that does not escape, and a store to an old object.
define void @add_NUMBER(ptr "gc-thread" %thread, ptr addrspace(10) %cell, i64 %amount) {
  %boxed = alloca ptr addrspace(10)
  %new = call ptr addrspace(10) @box_NUMBER(ptr %thread, i64 %amount)
  store ptr addrspace(10) %new, ptr %boxed
  %field = addrspacecast ptr addrspace(10) %cell to ptr addrspace(11)
  %old = load ptr addrspace(10), ptr addrspace(11) %field
  %before = call i64 @number_NUMBER(ptr %thread, ptr addrspace(10) %old)
  %operand = load ptr addrspace(10), ptr %boxed
  %added = call i64 @number_NUMBER(ptr %thread, ptr addrspace(10) %operand)
  %sum = add i64 %before, %added
  %result = call ptr addrspace(10) @box_NUMBER(ptr %thread, i64 %sum)
  store ptr addrspace(10) %result, ptr addrspace(11) %field
  call void (ptr addrspace(10), ...) @julia.field_write_barrier.p11(ptr addrspace(10) %cell, ptr addrspace(11) %field, ptr addrspace(10) %result)
  ret void
}

; A loop that calls unknown code and allocates.
define ptr addrspace(10) @map_NUMBER(ptr "gc-thread" %thread, ptr addrspace(10) %list, ptr %function) {
  %rest = alloca ptr addrspace(10)
  %mapped = alloca ptr addrspace(10)
  store ptr addrspace(10) %list, ptr %rest
  store ptr addrspace(10) null, ptr %mapped
  br label %test
test:
  %node = load ptr addrspace(10), ptr %rest
  %is_last = icmp eq ptr addrspace(10) %node, null
  br i1 %is_last, label %done, label %body
body:
  %first = addrspacecast ptr addrspace(10) %node to ptr addrspace(11)
  %item = load ptr addrspace(10), ptr addrspace(11) %first
  %image = call ptr addrspace(10) %function(ptr %thread, ptr addrspace(10) %item)
  %tail = load ptr addrspace(10), ptr %mapped
  %longer = call ptr addrspace(10) @pair_NUMBER(ptr %thread, ptr addrspace(10) %image, ptr addrspace(10) %tail)
  store ptr addrspace(10) %longer, ptr %mapped
  %second = getelementptr inbounds i8, ptr addrspace(11) %first, i64 8
  %next = load ptr addrspace(10), ptr addrspace(11) %second
  store ptr addrspace(10) %next, ptr %rest
  br label %test
done:
  %result = load ptr addrspace(10), ptr %mapped
  ret ptr addrspace(10) %result
}
