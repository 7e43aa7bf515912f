//! Statements on nodes, the objects that variables hold, and on pointers into them.

use super::intrinsics::Zeroed;
use super::variables::Sort;
use super::{DERIVED, Emitter, OBJECT};
use crate::feature::Feature;
use crate::program::Statement;
use crate::runtime::layout::NODE;
use crate::runtime::node::{BYTES, IMMUTABLE_FIELD, MUTABLE_FIELDS, NUMBERS};

pub const MUTABLE: &str = "align 8, !tbaa !5";
pub const IMMUTABLE_TAGS: &str = "!tbaa !7, !alias.scope !12";

impl Emitter<'_> {
    /// An object to access: often one of the enclosing scopes', which may then never escape.
    pub(super) fn owner(&mut self) -> String {
        match self.dice.pick_if_any(&self.context.nodes) {
            Some(node) if !self.dice.one_in(3) => node,
            _ => self.read(Sort::Object),
        }
    }

    /// An object to keep somewhere or to pass on.
    pub(super) fn object(&mut self) -> String {
        match self.dice.pick_if_any(&self.context.nodes) {
            Some(node) if self.dice.one_in(8) => node,
            _ => self.read(Sort::Object),
        }
    }

    /// Like [`Self::object`], but often new, so that its keeper is all that keeps it alive.
    pub(super) fn object_or_new(&mut self) -> String {
        match self.dice.one_in(2) {
            true if self.sometimes(Feature::Allocators, 2) => self.boxed(&NODE).start,
            true => value!(self, "call {OBJECT} @make()"),
            false => self.object(),
        }
    }

    pub(super) fn field(&mut self, object: &str, offset: usize) -> String {
        let start = value!(self, "addrspacecast {OBJECT} {object} to {DERIVED}");
        if offset == 0 { start } else { value!(self, "getelementptr inbounds i8, {DERIVED} {start}, i64 {offset}") }
    }

    pub(super) fn note_number_of(&mut self, object: &str) {
        let offset = self.dice.pick(&NUMBERS);
        let address = self.field(object, offset);
        self.note_at(DERIVED, &address);
    }

    /// Reads through `object` now, or assigns it to a variable.
    pub(super) fn take(&mut self, object: &str) {
        if self.dice.one_in(3) { self.note_number_of(object) } else { self.assign(Sort::Object, object) }
    }

    pub(super) fn make(&mut self) {
        let object = value!(self, "call {OBJECT} @make()");
        self.assign(Sort::Object, &object);
    }

    pub(super) fn observe(&mut self) {
        let object = self.object();
        let observer = if self.collector().is_some() { "@glance" } else { "@observe" };
        emit!(self, "call void {observer}({OBJECT} {object})");
    }

    pub(super) fn read_number(&mut self) {
        let object = self.owner();
        self.note_number_of(&object);
    }

    pub(super) fn write_number(&mut self) {
        let (object, offset, number) = (self.owner(), self.dice.pick(&NUMBERS), self.dice.below(1000));
        let address = self.field(&object, offset);
        emit!(self, "store i64 {number}, {DERIVED} {address}, align 8");
    }

    pub(super) fn mutable_field(&mut self, object: &str) -> String {
        let offset = self.dice.pick(&MUTABLE_FIELDS);
        self.field(object, offset)
    }

    pub(super) fn load_field(&mut self) {
        let parent = self.owner();
        let field = self.mutable_field(&parent);
        let child = value!(self, "load atomic {OBJECT}, {DERIVED} {field} unordered, {MUTABLE}");
        self.take(&child);
    }

    pub(super) fn store_field(&mut self) {
        let child = self.object_or_new();
        let parent = if self.dice.one_in(6) { self.permanent() } else { self.owner() };
        let field = self.mutable_field(&parent);
        self.store_with_barrier(&parent, &field, &child);
    }

    pub(super) fn store_with_barrier(&mut self, parent: &str, field: &str, child: &str) {
        let ordering = self.dice.pick(&["unordered", "release"]);
        self.barrier_ahead(parent, field, child);
        emit!(self, "store atomic {OBJECT} {child}, {DERIVED} {field} {ordering}, {MUTABLE}");
        self.barrier(parent, &[(field, child)]);
    }

    pub(super) fn atomic_field(&mut self) {
        let (child, parent) = (self.object_or_new(), self.owner());
        let field = self.mutable_field(&parent);
        let old = match self.dice.below(3) {
            0 => {
                let old = value!(self, "load volatile {OBJECT}, {DERIVED} {field}, {MUTABLE}");
                self.barrier_ahead(&parent, &field, &child);
                emit!(self, "store volatile {OBJECT} {child}, {DERIVED} {field}, {MUTABLE}");
                old
            }
            1 => {
                self.barrier_ahead(&parent, &field, &child);
                value!(self, "atomicrmw xchg {DERIVED} {field}, {OBJECT} {child} seq_cst, align 8")
            }
            _ => {
                let current = value!(self, "load atomic {OBJECT}, {DERIVED} {field} monotonic, {MUTABLE}");
                let expected = if self.dice.one_in(3) { self.object() } else { current };
                self.barrier_ahead(&parent, &field, &child);
                let pair =
                    value!(self, "cmpxchg {DERIVED} {field}, {OBJECT} {expected}, {OBJECT} {child} seq_cst acquire");
                value!(self, "extractvalue {{ {OBJECT}, i1 }} {pair}, 0")
            }
        };
        self.barrier(&parent, &[(&field, &child)]);
        self.take(&old);
    }

    /// The node that is never freed, and lies in an image.
    fn permanent(&mut self) -> String {
        let address = value!(self, "load ptr, ptr @permanent, align 8, !tbaa !9, !invariant.load !{{}}");
        value!(self, "addrspacecast ptr {address} to {OBJECT}")
    }

    /// Loads an object that another keeps alive, so that it may need no root of its own.
    pub(super) fn load_immutable(&mut self) {
        let child = if self.dice.one_in(5) {
            self.permanent()
        } else {
            let parent = self.owner();
            let field = self.field(&parent, IMMUTABLE_FIELD);
            value!(self, "load atomic {OBJECT}, {DERIVED} {field} unordered, align 8, {IMMUTABLE_TAGS}")
        };
        self.assign(Sort::Object, &child);
    }

    pub(super) fn new_node(&mut self) -> String {
        if self.sometimes(Feature::Copies, 4) {
            return self.new_record(&NODE).start;
        }
        let [first, second, constant] = [(); 3].map(|()| self.object_or_new());
        let is_late = self.sometimes(Feature::LateFields, 3);
        let zeroed = if self.sometimes(Feature::Zeroing, 2) {
            self.dice.pick(&[Zeroed::Field(MUTABLE_FIELDS[1]), Zeroed::All])
        } else {
            Zeroed::Nothing
        };
        let node = self.allocate_zeroing(BYTES, "@type.node", zeroed);
        let [first_field, second_field] = MUTABLE_FIELDS.map(|offset| self.field(&node, offset));
        let constant_field = self.field(&node, IMMUTABLE_FIELD);
        emit!(self, "store {OBJECT} {first}, {DERIVED} {first_field}, {MUTABLE}");
        if !is_late || zeroed == Zeroed::Nothing {
            let child = if is_late { "null" } else { &second };
            emit!(self, "store {OBJECT} {child}, {DERIVED} {second_field}, {MUTABLE}");
        }
        emit!(self, "store {OBJECT} {constant}, {DERIVED} {constant_field}, align 8, {IMMUTABLE_TAGS}");
        for offset in NUMBERS {
            let (address, number) = (self.field(&node, offset), self.dice.below(1000));
            emit!(self, "store i64 {number}, {DERIVED} {address}, align 8");
        }
        if is_late {
            self.safepoint();
            self.store_with_barrier(&node, &second_field, &second);
        }
        node
    }

    pub(super) fn allocate_variable(&mut self) {
        let node = self.new_node();
        self.assign(Sort::Object, &node);
    }

    pub(super) fn with_node(&mut self, body: &[Statement]) {
        let node = self.new_node();
        self.context.nodes.push(node);
        self.nested(body);
        self.read_number();
    }

    pub(super) fn new_interior_pointer(&mut self, sort: Sort) -> String {
        if sort == Sort::Derived {
            let object = self.object_or_new();
            return self.field(&object, NUMBERS[0]);
        }
        let start = self.loaded_pointer();
        value!(self, "getelementptr inbounds i8, {} {start}, i64 {}", sort.ty(), NUMBERS[0])
    }

    pub(super) fn read_interior(&mut self, sort: Sort) {
        let (ty, first, index) = (sort.ty(), self.read(sort), self.dice.below(NUMBERS.len()));
        let address = value!(self, "getelementptr inbounds i64, {ty} {first}, i64 {index}");
        self.note_at(ty, &address);
    }

    pub(super) fn interior_pointer(&mut self, sort: Sort) {
        match self.dice.below(6) {
            0 | 1 => {
                let pointer = self.new_interior_pointer(sort);
                self.assign(sort, &pointer);
            }
            2 if self.may_write() => {
                let (address, number) = (self.read(sort), self.dice.below(1000));
                emit!(self, "store i64 {number}, {} {address}, align 8", sort.ty());
            }
            3 if sort == Sort::Derived => {
                let address = self.read(sort);
                if self.collector().is_none_or(|collector| collector.can_pin()) {
                    emit!(self, "call void @peek({DERIVED} {address})");
                } else {
                    emit!(self, "call void @idle()");
                    self.note_at(DERIVED, &address);
                }
            }
            // Back from the number to a field, so that a load's base is a phi or select of derived pointers.
            4 if sort == Sort::Derived => {
                let (number, back) = (self.read(sort), NUMBERS[0] - IMMUTABLE_FIELD);
                let field = value!(self, "getelementptr inbounds i8, {DERIVED} {number}, i64 -{back}");
                let child =
                    value!(self, "load atomic {OBJECT}, {DERIVED} {field} unordered, align 8, {IMMUTABLE_TAGS}");
                self.take(&child);
            }
            _ => self.read_interior(sort),
        }
    }
}
