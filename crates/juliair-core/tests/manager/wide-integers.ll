; Code for LLVM 15's layout of x86-64, where i128 is aligned to 8 bytes. Each function returns what its name ends with.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%Wide = type { i8, i128, i8 }
%Nested = type { i32, [2 x %Wide], i64 }

@words = global [16 x i64] [i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15]
@pair = global [2 x %Wide] [%Wide { i8 1, i128 2, i8 3 }, %Wide { i8 4, i128 5, i8 6 }]
@odd = global { [2 x i136], i64 } { [2 x i136] [i136 -1, i136 258], i64 77 }
@address = global { i8, i128, ptr } { i8 0, i128 0, ptr getelementptr (%Nested, ptr @words, i64 0, i32 1, i64 1, i32 1) }
@only_grows = global [2 x { i128, i64 }] [{ i128, i64 } zeroinitializer, { i128, i64 } { i128 9, i64 undef }]

define i64 @word(ptr %memory, i64 %index) noinline {
  %address = getelementptr i64, ptr %memory, i64 %index
  %word = load volatile i64, ptr %address
  ret i64 %word
}

define i64 @variable_gep_5() {
  %one = call i64 @word(ptr @words, i64 1)
  %field = getelementptr inbounds %Wide, ptr @words, i64 %one, i32 1
  %word = load i64, ptr %field
  ret i64 %word
}

define i64 @nested_gep_8() {
  %one = call i64 @word(ptr @words, i64 1)
  %field = getelementptr %Nested, ptr @words, i64 0, i32 1, i64 %one, i32 2
  %word = load i64, ptr %field
  ret i64 %word
}

define i64 @vector_gep_7() {
  %fields = getelementptr %Wide, ptr @words, <2 x i64> <i64 0, i64 1>, <2 x i32> <i32 2, i32 2>
  %field = extractelement <2 x ptr> %fields, i32 1
  %word = load i64, ptr %field
  ret i64 %word
}

define i64 @odd_stride_6() {
  %two = call i64 @word(ptr @words, i64 2)
  %element = getelementptr i136, ptr @words, i64 %two
  %word = load i64, ptr %element
  ret i64 %word
}

define i64 @constant_gep_9() {
  %word = load volatile i64, ptr getelementptr (%Nested, ptr @words, i64 0, i32 2)
  ret i64 %word
}

define i64 @size_of_80() {
  ret i64 ptrtoint (ptr getelementptr (%Nested, ptr null, i64 1) to i64)
}

define i64 @initial_value_5() {
  %word = call i64 @word(ptr @pair, i64 5)
  ret i64 %word
}

define i64 @odd_initial_value_335() {
  %second = call i64 @word(ptr @odd, i64 3)
  %last = call i64 @word(ptr @odd, i64 6)
  %sum = add i64 %second, %last
  ret i64 %sum
}

define i64 @tail_padding_9() {
  %word = call i64 @word(ptr @only_grows, i64 3)
  ret i64 %word
}

define i64 @gep_in_initial_value_6() {
  %bits = call i64 @word(ptr @address, i64 3)
  %address = inttoptr i64 %bits to ptr
  %word = load i64, ptr %address
  ret i64 %word
}

define i64 @aggregate_load_17() {
  %whole = load volatile %Nested, ptr @words, align 8
  %byte = extractvalue %Nested %whole, 1, 1, 2
  %last = extractvalue %Nested %whole, 2
  %wide = zext i8 %byte to i64
  %sum = add i64 %wide, %last
  ret i64 %sum
}

define i64 @aggregate_store_42() {
  %slot = alloca [2 x %Wide], align 8
  %guard = getelementptr i64, ptr %slot, i64 4
  store i64 40, ptr %guard
  store %Wide { i8 1, i128 2, i8 3 }, ptr %slot, align 8
  %field = call i64 @word(ptr %slot, i64 1)
  %after = call i64 @word(ptr %slot, i64 4)
  %sum = add i64 %field, %after
  ret i64 %sum
}

; The argument takes four words of the stack, so the last one comes right after it.
define i64 @after_copy(i64, i64, i64, i64, i64, i64, i64 %first, ptr byval(%Wide) %copy, i64 %last) noinline {
  %field = call i64 @word(ptr %copy, i64 1)
  %before = call i64 @word(ptr %copy, i64 -1)
  %after = call i64 @word(ptr %copy, i64 4)
  %outer = add i64 %before, %after
  %sum = add i64 %outer, %field
  ret i64 %sum
}

define i64 @byval_321() {
  %sum = call i64 @after_copy(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 300, ptr byval(%Wide) @words, i64 20)
  ret i64 %sum
}

; LLVM 15 passes the first i128 in the last register and on the stack, and the second right after that.
define i64 @takes_wide(i64, i64, i64, i64, i64, i128 noundef %split, i128 %unaligned) noinline {
  %difference = sub i128 %split, %unaligned
  %upper = lshr i128 %difference, 60
  %digits = trunc i128 %upper to i64
  ret i64 %digits
}

define i64 @takes_words(i64, i64, i64, i64, i64, i64 %low, i64 %high, i64 %second_low, i64 %second_high) noinline {
  %tens = mul i64 %high, 10
  %digits = add i64 %tens, %low
  %sum = add i64 %digits, %second_high
  ret i64 %sum
}

@wide_callee = global ptr @takes_wide
@word_callee = global ptr @takes_words

define i64 @wide_parameters_80() {
  %callee = load volatile ptr, ptr @wide_callee
  %digits = call i64 %callee(i64 0, i64 0, i64 0, i64 0, i64 0, i64 3, i64 7, i64 3, i64 2)
  ret i64 %digits
}

define i64 @wide_arguments_11() {
  %callee = load volatile ptr, ptr @word_callee
  ; The first is 2^64 + 2, and the upper word of the second is its sign.
  %digits = call i64 %callee(i64 0, i64 0, i64 0, i64 0, i64 0, i128 18446744073709551618, i72 signext -1)
  ret i64 %digits
}
