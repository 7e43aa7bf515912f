; An operation has one type.
; RUN: --collector=%c/tagged.json -passes=jl-prepare-gc
; RUN: --collector=%c/tagged.json -passes=jl-lower-words
; REFUSED: Declaration
; ERROR: `juliair.word_tag` must be a function of type

declare i8 @juliair.word_tag()

define i8 @f() {
  %tag = call i8 @juliair.word_tag()
  ret i8 %tag
}
