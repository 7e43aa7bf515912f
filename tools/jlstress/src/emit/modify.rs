//! Atomic modifications of a number in an object.

use super::{DERIVED, Emitter, OBJECT};
use crate::runtime::node::NUMBERS;

pub const DECLARATION: &str = "declare { i64, i64 } @julia.atomicmodify.i64.p11(ptr addrspace(11), ptr, i8, i8, ...)\n";

/// The first two become an `atomicrmw`, and the last a loop. The last two collect while the address is in use.
pub const OPERATIONS: &str = "
define internal i64 @plus(i64 %old, ptr addrspace(10) %object) {
  %new = add i64 %old, 5
  ret i64 %new
}

define internal i64 @flip(i64 %old, ptr addrspace(10) %object) {
  call void @idle()
  %new = xor i64 %old, 9
  ret i64 %new
}

define internal i64 @mix(i64 %old, ptr addrspace(10) %object) {
  call void @observe(ptr addrspace(10) %object)
  %half = lshr i64 %old, 1
  %new = add i64 %half, %old
  ret i64 %new
}

";

impl Emitter<'_> {
    pub(super) fn modify(&mut self) {
        let (operation, argument) = (self.dice.pick(&["@plus", "@flip", "@mix"]), self.object_or_new());
        let address = match self.dice.pick_if_any(&self.context.cells) {
            Some(cell) => self.word_of(&cell),
            None => {
                let object = self.object_or_new();
                self.field(&object, NUMBERS[0])
            }
        };
        let results = if self.is_plain() {
            let old = value!(self, "load i64, {DERIVED} {address}, align 8");
            let new = value!(self, "call i64 {operation}(i64 {old}, {OBJECT} {argument})");
            emit!(self, "store i64 {new}, {DERIVED} {address}, align 8");
            [old, new]
        } else {
            let callee = format!("{{ i64, i64 }} ({DERIVED}, ptr, i8, i8, ...) @julia.atomicmodify.i64.p11");
            let arguments = format!("{DERIVED} align 8 {address}, ptr {operation}, i8 7, i8 1, {OBJECT} {argument}");
            let pair = value!(self, "call {callee}({arguments})");
            [0, 1].map(|index| value!(self, "extractvalue {{ i64, i64 }} {pair}, {index}"))
        };
        results.iter().for_each(|number| self.note(number));
    }
}
