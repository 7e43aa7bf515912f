; The bits of a word keep a poll out while they are live round the loop. Its payload and its fields do not.
; RUN: --collector=%c/tagged-with-poll.json -passes=jl-prepare-gc,jl-place-polls
; IN: @bits
; NONE: call void @julia.safepoint(
; IN: @payload_and_fields
; COUNT: 1 call void @julia.safepoint(

declare i64 @juliair.bits_of(ptr addrspace(10))
declare i64 @juliair.unbox(ptr addrspace(10))

define void @bits(ptr "gc-thread" %thread, ptr addrspace(10) %word, ptr addrspace(10) %object) {
  %limit = call i64 @juliair.bits_of(ptr addrspace(10) %word)
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  br label %loop
loop:
  %other = load volatile i64, ptr addrspace(11) %fields
  %again = icmp ne i64 %other, %limit
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @payload_and_fields(ptr "gc-thread" %thread, ptr addrspace(10) %word, ptr addrspace(10) %object) {
  %limit = call i64 @juliair.unbox(ptr addrspace(10) %word)
  %fields = addrspacecast ptr addrspace(10) %object to ptr addrspace(11)
  br label %loop
loop:
  %other = load volatile i64, ptr addrspace(11) %fields
  %again = icmp ne i64 %other, %limit
  br i1 %again, label %loop, label %done
done:
  ret void
}
