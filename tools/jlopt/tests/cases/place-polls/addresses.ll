; Bits that may be an address keep a poll out while they are live round the loop. A number made of them does not.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-place-polls,jl-prune-polls
; IN: @compares_bits
; NONE: call void @julia.safepoint(
; IN: @from_a_leaf
; NONE: call void @julia.safepoint(
; IN: @counts_to_a_small_integer
; COUNT: 1 call void @julia.safepoint(
; IN: @takes_it_anew
; COUNT: 1 call void @julia.safepoint(
; IN: @has_a_call
; NEXT: call void @julia.safepoint(
; THEN: call void @collect()

declare ptr @julia.pointer_from_objref(ptr addrspace(11))

declare ptr @data_of(ptr addrspace(11)) "gc-leaf-function"
declare void @collect()

define void @compares_bits(ptr "gc-thread" %thread, ptr addrspace(11) %object, ptr %memory) {
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %object)
  %bits = ptrtoint ptr %raw to i64
  br label %loop
loop:
  %other = load volatile i64, ptr %memory
  %again = icmp ne i64 %other, %bits
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @from_a_leaf(ptr "gc-thread" %thread, ptr addrspace(11) %object, ptr %memory) {
  %raw = call ptr @data_of(ptr addrspace(11) %object)
  br label %loop
loop:
  %again = load volatile i1, ptr %raw
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @counts_to_a_small_integer(ptr "gc-thread" %thread, ptr addrspace(11) %object, ptr %memory) {
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %object)
  %bits = ptrtoint ptr %raw to i64
  %limit = ashr i64 %bits, 1
  br label %loop
loop:
  %other = load volatile i64, ptr %memory
  %again = icmp ne i64 %other, %limit
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @takes_it_anew(ptr "gc-thread" %thread, ptr addrspace(11) %object, ptr %memory) {
  br label %loop
loop:
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %object)
  %again = load volatile i1, ptr %raw
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @has_a_call(ptr "gc-thread" %thread, ptr addrspace(11) %object, ptr %memory) {
  br label %loop
loop:
  call void @collect()
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %object)
  store ptr %raw, ptr %memory
  %again = load volatile i1, ptr %memory
  br i1 %again, label %loop, label %done
done:
  ret void
}
