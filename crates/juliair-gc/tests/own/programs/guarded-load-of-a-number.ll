; LLVM would move the load out of the loop, where the word is a number.
@word = global i64 4096, align 8

define ptr addrspace(10) @select(ptr "gc-thread" %t, ptr align 8 dereferenceable(8) noalias readonly %place, i64 %wanted, i64 %count) noinline {
top:
  br label %again
again:
  %index = phi i64 [ 0, %top ], [ %next, %latch ]
  %found = phi ptr addrspace(10) [ null, %top ], [ %now, %latch ]
  %is_reference = icmp eq i64 %index, %wanted
  br i1 %is_reference, label %load, label %latch
load:
  %loaded = load ptr addrspace(10), ptr %place
  br label %latch
latch:
  %now = phi ptr addrspace(10) [ %loaded, %load ], [ %found, %again ]
  call void @stop(ptr %t)
  %next = add i64 %index, 1
  %goes_on = icmp ult i64 %next, %count
  br i1 %goes_on, label %again, label %done
done:
  ret ptr addrspace(10) %now
}

define i64 @main(ptr "gc-thread" %t, i64 %n) {
  call ptr addrspace(10) @select(ptr %t, ptr @word, i64 %n, i64 %n)
  ret i64 %n
}
