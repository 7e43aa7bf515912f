//! Cancellation points.
//!
//! A cancelled region's work is done again on another path, so a program behaves the same whenever the runtime
//! delivers. A delivery outside a region would repeat a change of the digest.

use super::objects::MUTABLE;
use super::{DERIVED, Emitter, OBJECT};
use crate::runtime::node::NUMBERS;

pub const DECLARATION: &str = "declare i32 @julia.cancellation_point()\n";
const RESET_SAFE: &str = "!julia.reset_safe !{}";

impl Emitter<'_> {
    pub(super) fn cancellation_point(&mut self) {
        let [region, cancelled, join] = ["region", "cancelled", "resumed"].map(|stem| self.fresh(stem));
        let (child, parent) = (self.object_or_new(), self.owner());
        let status = if self.is_plain() { "0".into() } else { value!(self, "call i32 @julia.cancellation_point()") };
        emit!(self, "switch i32 {status}, label %{cancelled} [ i32 0, label %{region} ]");

        // On this path `child` is dead by the time of a delivery.
        self.start_block(&region);
        let dice = self.dice;
        let first = self.repeatable_work(&parent, &child);
        let words = self.dice.pick(&[1, 300]);
        let cell = self.allocate(8 * words, "@type.cell");
        emit!(self, "call void @may_cancel({OBJECT} {cell}), {RESET_SAFE}");
        emit!(self, "br label %{join}");

        self.start_block(&cancelled);
        self.safepoint();
        self.dice = dice;
        let second = self.repeatable_work(&parent, &child);
        self.continue_in(&join);

        let number = value!(self, "phi i64 [ {first}, %{region} ], [ {second}, %{cancelled} ]");
        self.note(&number);
        let object = self.object();
        emit!(self, "call void @may_cancel({OBJECT} {object}), {RESET_SAFE}");
    }

    /// Reads a number of `child`, and may store it into `parent` without closing the region.
    fn repeatable_work(&mut self, parent: &str, child: &str) -> String {
        if self.dice.one_in(2) {
            let field = self.mutable_field(parent);
            emit!(self, "store atomic {OBJECT} {child}, {DERIVED} {field} unordered, {MUTABLE}, {RESET_SAFE}");
            self.barrier(parent, &[(&field, child)]);
        }
        let address = self.field(child, NUMBERS[0]);
        value!(self, "load i64, {DERIVED} {address}, align 8")
    }
}
