; Every need is found in arguments, aggregates and tables.
; RUN: --julia=1.12 -passes=jl-drop-runtime
; REFUSED: UnsupportedInput
; ERROR: in function `f`
; FINDING: `f` uses `ijl_throw` of the runtime
; FINDING: `f` refers to the Julia object `first`
; FINDING: `f` refers to the Julia object `second`
; FINDING: `f` uses `ijl_throw` of the runtime
; FINDING: `f` refers to the Julia object `first`

@first = alias i8, ptr inttoptr (i64 4096 to ptr)
@second = alias i8, ptr inttoptr (i64 8192 to ptr)
@table = constant [2 x ptr] [ptr @ijl_throw, ptr @table]
declare void @ijl_throw(ptr, ptr)

define { ptr, i8 } @f() {
  call void @ijl_throw(ptr @first, ptr @second)
  %entry = load ptr, ptr @table
  ret { ptr, i8 } { ptr @first, i8 1 }
}
