; A test folds only where every source of the word gives the same answer, and unboxing loses what boxing did.
; RUN: --collector=%c/tagged.json -passes=jl-fold-words
; IN: @carried
; NEXT: ret i64 2
; IN: @two_tags
; NEXT: %tag = call i64 @juliair.word_tag
; NEXT: ret i1 true
; IN: @fed_from_outside
; NEXT: ret i1 %is_object
; IN: @constant
; NEXT: ret i1 false
; IN: @round_trip
; NEXT: shl i64 %number, 3
; NEXT: ashr i64

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr)
declare i64 @juliair.word_tag(ptr addrspace(10))
declare i1 @juliair.is_object(ptr addrspace(10))
declare i1 @juliair.same_word(ptr addrspace(10), ptr addrspace(10))
declare i64 @juliair.unbox(ptr addrspace(10))
declare ptr addrspace(10) @juliair.box(i64, i64)

define i64 @carried(i64 %number, i1 %again) {
entry:
  %start = call ptr addrspace(10) @juliair.box(i64 %number, i64 2)
  br label %loop
loop:
  %word = phi ptr addrspace(10) [ %start, %entry ], [ %next, %loop ]
  %next = select i1 %again, ptr addrspace(10) %word, ptr addrspace(10) %start
  br i1 %again, label %loop, label %done
done:
  %tag = call i64 @juliair.word_tag(ptr addrspace(10) %next)
  ret i64 %tag
}

define i1 @two_tags(i1 %choice) {
  %pair = call ptr addrspace(10) @julia.gc_alloc_obj(ptr inttoptr (i64 1 to ptr), i64 16, ptr null)
  %vector = call ptr addrspace(10) @julia.gc_alloc_obj(ptr inttoptr (i64 3 to ptr), i64 16, ptr null)
  %either = select i1 %choice, ptr addrspace(10) %pair, ptr addrspace(10) %vector
  %tag = call i64 @juliair.word_tag(ptr addrspace(10) %either)
  %is_object = call i1 @juliair.is_object(ptr addrspace(10) %either)
  ret i1 %is_object
}

define i1 @fed_from_outside(ptr addrspace(10) %any, i1 %again) {
entry:
  br label %loop
loop:
  %word = phi ptr addrspace(10) [ null, %entry ], [ %next, %loop ]
  %next = select i1 %again, ptr addrspace(10) %word, ptr addrspace(10) %any
  br i1 %again, label %loop, label %done
done:
  %is_object = call i1 @juliair.is_object(ptr addrspace(10) %word)
  ret i1 %is_object
}

define i1 @constant() {
  %pair = call ptr addrspace(10) @julia.gc_alloc_obj(ptr inttoptr (i64 1 to ptr), i64 16, ptr null)
  %is_nil = call i1 @juliair.same_word(ptr addrspace(10) %pair,
      ptr addrspace(10) addrspacecast (ptr inttoptr (i64 14 to ptr) to ptr addrspace(10)))
  ret i1 %is_nil
}

define i64 @round_trip(i64 %number) {
  %word = call ptr addrspace(10) @juliair.box(i64 %number, i64 2)
  %back = call i64 @juliair.unbox(ptr addrspace(10) %word)
  ret i64 %back
}
