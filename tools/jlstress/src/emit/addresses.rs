//! Raw addresses that need no preserve region, and addresses as identities.

use super::{Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::Statement;
use crate::runtime::node::NUMBERS;

impl Emitter<'_> {
    /// Reads a dead object through its raw address, while another may escape. No safepoint lies in between.
    ///
    /// The object is new, since LLVM may take the address anywhere after its definition.
    pub(super) fn bare_address(&mut self) {
        let other = if self.sometimes(Feature::Nodes, 2) { self.new_node() } else { self.owner() };
        let parent = self.object();
        let (object, offset) = match self.sometimes(Feature::Cells, 3) {
            true => (self.filled_cell(2), 8),
            false => (value!(self, "call {OBJECT} @make()"), NUMBERS[0]),
        };
        let early = self.dice.one_in(2).then(|| self.raw_address(&object));
        let condition = if self.dice.one_in(4) { "true".to_owned() } else { self.condition() };
        self.when(&condition, |emitter| {
            let start = early.unwrap_or_else(|| emitter.raw_address(&object));
            let address = value!(emitter, "getelementptr inbounds i8, ptr {start}, i64 {offset}");
            if emitter.sometimes(Feature::Barriers, 3) && emitter.may_write() {
                let field = emitter.mutable_field(&parent);
                emitter.store_with_barrier(&parent, &field, &other);
            }
            if emitter.dice.one_in(3) {
                emitter.note_at("ptr", &address);
            } else if emitter.collector().is_some() {
                // `LowerGc` refuses to let a callee that may collect have the address.
                emitter.note_at("ptr", &address);
                emit!(emitter, "call void @observe({OBJECT} {other})");
            } else {
                emit!(emitter, "call void @read_first(ptr {address}, {OBJECT} {other})");
            }
        });
    }

    /// Objects that are alive together differ, even those that have no size.
    pub(super) fn comparing_identities(&mut self, body: &[Statement]) {
        let sizes: Vec<_> = (0..2 + self.dice.below(2)).map(|_| self.dice.pick(&[0, 0, 0, 1, 8])).collect();
        let objects: Vec<_> = sizes.into_iter().map(|bytes| self.allocate(bytes, "@type.cell")).collect();
        let region = self.preserve_begin(&objects);
        let addresses: Vec<_> = objects.iter().map(|object| self.raw_address(object)).collect();
        self.nested(body);
        for first in 0..objects.len() {
            let second = self.dice.below(objects.len());
            let (ty, operands) = if self.dice.one_in(6) { (OBJECT, &objects) } else { ("ptr", &addresses) };
            let (first, second) = (&operands[first], &operands[second]);
            let answer = if ty == OBJECT || self.dice.one_in(2) {
                let differ = value!(self, "icmp ne {ty} {first}, {second}");
                value!(self, "zext i1 {differ} to i64")
            } else {
                value!(self, "call i64 @differ(ptr {first}, ptr {second})")
            };
            self.note(&answer);
        }
        self.preserve_end(&region);
    }
}
