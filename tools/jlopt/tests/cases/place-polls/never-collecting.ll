; No poll goes in a leaf, in what one may call, in the collector's own functions, or where there is no thread.
; RUN: --collector=%c/cards.json -passes=jl-prepare-gc,jl-place-polls,jl-prune-polls
; NONE: call void @julia.safepoint(

@callbacks = global ptr @callback

define void @leaf(ptr "gc-thread" %thread, ptr %callback) "gc-leaf-function" {
  call void @helper(ptr %thread)
  call void %callback(ptr null, i8 0)
  ret void
}

define void @helper(ptr "gc-thread" %thread) {
  br label %loop
loop:
  br label %loop
}

define void @callback(ptr "gc-thread" %thread, i8 %x) {
  br label %loop
loop:
  br label %loop
}

define void @only_reads(ptr "gc-thread" %thread) memory(read) {
  br label %loop
loop:
  br label %loop
}

define void @poll(ptr "gc-thread" %thread) {
  br label %loop
loop:
  br label %loop
}

define void @no_thread() {
  br label %loop
loop:
  br label %loop
}

define void @exempt(ptr "gc-thread" %thread) "gc-no-polls" {
  br label %loop
loop:
  br label %loop
}
