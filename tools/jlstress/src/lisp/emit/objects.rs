//! Making, reading and writing objects. Each has a number in its first word, and then its fields.

use juliair_core::dialect::WriteBarrier;

use super::Emitter;
use crate::lisp::collectors::TAG_SHIFT;
use crate::lisp::program::{Index, Value};

impl Emitter<'_> {
    /// That of objects with so many fields.
    pub(super) fn word_tag_for(&self, count: usize) -> u32 {
        let tags: Vec<_> = self.collector.representation().object_tags().iter().collect();
        tags[count % tags.len()]
    }

    pub(super) fn constant(&mut self) -> String {
        let header = self.collector.header_words() * self.machine.word_bytes();
        let pattern = self.collector.representation().tag_pattern(self.word_tag_for(2));
        let address = format!("ptrtoint (ptr getelementptr (i8, ptr @cell, i32 {header}) to N)");
        let bits = value!(self, "add N {address}, {}", pattern as i64);
        value!(self, "call W @juliair.word_of(N {bits})")
    }

    pub(super) fn start_of(&mut self, object: &str) -> String {
        if self.dice.one_in(4) {
            value!(self, "call D @juliair.fields_of(W {object})")
        } else {
            value!(self, "addrspacecast W {object} to D")
        }
    }

    pub(super) fn field(&mut self, object: &str, index: &str) -> String {
        let start = self.start_of(object);
        let first = value!(self, "getelementptr inbounds W, D {start}, i32 1");
        value!(self, "getelementptr inbounds W, D {first}, i32 {index}")
    }

    fn chosen_field(&mut self, object: &str, index: Index, count: &str) -> String {
        let index = index.map_or_else(|| self.varying_index(count), |index| index.to_string());
        self.field(object, &index)
    }

    /// It is 0 for an immediate.
    pub(super) fn count_fields(&mut self, word: &str) -> String {
        let shape = value!(self, "call i32 @shape(W {word})");
        value!(self, "lshr i32 {shape}, 1")
    }

    /// Whether `word` is an object other than the constant, and its number of fields.
    fn is_mutable(&mut self, word: &str) -> (String, String) {
        let shape = value!(self, "call i32 @shape(W {word})");
        let (is_object, is_constant) =
            (value!(self, "icmp ne i32 {shape}, 0"), value!(self, "trunc i32 {shape} to i1"));
        (value!(self, "xor i1 {is_object}, {is_constant}"), value!(self, "lshr i32 {shape}, 1"))
    }

    /// Emits the barrier of these stores if it belongs on this side of them.
    fn barrier(&mut self, is_ahead: bool, parent: &str, stores: &[(&str, &str)]) {
        let barrier = self.collector.barrier();
        if *barrier != WriteBarrier::None && barrier.precedes_store() == is_ahead {
            let pairs: String = stores.iter().map(|(field, child)| format!(", D {field}, W {child}")).collect();
            emit!(self, "call void (W, D, W, ...) @julia.field_write_barrier.p11(W {parent}{pairs})");
        }
    }

    fn store_to(&mut self, parent: &str, field: &str, child: &str) {
        self.barrier(true, parent, &[(field, child)]);
        emit!(self, "store W {child}, D {field}");
        self.barrier(false, parent, &[(field, child)]);
    }

    pub(super) fn allocate(&mut self, fields: &[Value]) -> String {
        let children = self.values(fields);
        let (word_tag, tag) = (self.word_tag_for(fields.len()), (2 * fields.len()) << TAG_SHIFT);
        let bytes = self.machine.word_bytes() as usize * (1 + fields.len());
        let operands = format!("ptr inttoptr (N {word_tag} to ptr), N {bytes}, ptr inttoptr (N {tag} to ptr)");
        let object = value!(self, "call W @julia.gc_alloc_obj({operands})");
        let (start, digest) = (self.start_of(&object), value!(self, "load i32, ptr @digest"));
        emit!(self, "store i32 {digest}, D {start}");
        for (index, child) in children.iter().enumerate() {
            let field = self.field(&object, &index.to_string());
            self.store_to(&object, &field, child);
        }
        object
    }

    pub(super) fn load_field(&mut self, object: &Value, index: Index) -> String {
        let object = self.value(object);
        let is_object = value!(self, "call i1 @juliair.is_object(W {object})");
        self.or_else(&is_object, "W", &object, |this| {
            let count = this.count_fields(&object);
            let field = this.chosen_field(&object, index, &count);
            value!(this, "load W, D {field}")
        })
    }

    pub(super) fn store(&mut self, operands: &[Value; 2], index: Index) {
        let [object, child] = self.several(operands);
        let (is_mutable, count) = self.is_mutable(&object);
        self.when(&is_mutable, |this| {
            let field = this.chosen_field(&object, index, &count);
            this.store_to(&object, &field, &child);
        });
    }

    pub(super) fn exchange(&mut self, object: &str, index: Index, expected: Option<&str>, new: &str) -> String {
        let (is_mutable, count) = self.is_mutable(object);
        self.or_else(&is_mutable, "W", object, |this| {
            let field = this.chosen_field(object, index, &count);
            this.barrier(true, object, &[(&field, new)]);
            let (old, held) = if let Some(expected) = expected {
                let outcome = value!(this, "cmpxchg D {field}, W {expected}, W {new} monotonic monotonic");
                let [old, is_done] = [0, 1].map(|part| value!(this, "extractvalue {{ W, i1 }} {outcome}, {part}"));
                let held = value!(this, "select i1 {is_done}, W {new}, W {old}");
                (old, held)
            } else {
                (value!(this, "atomicrmw xchg D {field}, W {new} monotonic"), new.to_owned())
            };
            this.barrier(false, object, &[(&field, &held)]);
            old
        })
    }

    pub(super) fn copy(&mut self, operands: &[Value; 2], [to_skip, from_skip]: [u32; 2]) {
        let [to, from] = self.several(operands);
        let ((is_mutable, room), supply) = (self.is_mutable(&to), self.count_fields(&from));
        let has_source = value!(self, "icmp ne i32 {supply}, 0");
        let can_copy = value!(self, "and i1 {is_mutable}, {has_source}");
        self.when(&can_copy, |this| {
            let [(target, room), (source, supply)] =
                [(&to, room, to_skip), (&from, supply, from_skip)].map(|(object, count, skip)| {
                    let rest = value!(this, "sub i32 {count}, {skip}");
                    (this.field(object, &skip.to_string()), this.widen(&rest))
                });
            let count = value!(this, "call N @llvm.umin.N(N {room}, N {supply})");
            emit!(this, "call void @juliair.copy_references(W {to}, D {target}, D {source}, N {count})");
        });
    }

    pub(super) fn fill(&mut self, operands: &[Value; 2]) {
        let [object, child] = self.several(operands);
        let (is_mutable, count) = self.is_mutable(&object);
        self.when(&is_mutable, |this| {
            let (first, count) = (this.field(&object, "0"), this.widen(&count));
            emit!(this, "call void @juliair.fill_references(W {object}, D {first}, W {child}, N {count})");
        });
    }

    pub(super) fn swap(&mut self, [object, meanwhile]: &[Value; 2]) {
        let (object, word) = (self.value(object), self.machine.word_bytes());
        let (is_mutable, _) = self.is_mutable(&object);
        self.when(&is_mutable, |this| {
            let [first, second] = ["0", "1"].map(|index| this.field(&object, index));
            let both = value!(this, "load <2 x W>, D {first}, align {word}");
            let noted = this.value(meanwhile);
            this.note(&noted);
            let swapped = value!(this, "shufflevector <2 x W> {both}, <2 x W> poison, <2 x i32> <i32 1, i32 0>");
            let [left, right] = [0, 1].map(|lane| value!(this, "extractelement <2 x W> {swapped}, i32 {lane}"));
            let stores = [(&first[..], &left[..]), (&second, &right)];
            this.barrier(true, &object, &stores);
            emit!(this, "store <2 x W> {swapped}, D {first}, align {word}");
            this.barrier(false, &object, &stores);
        });
    }

    pub(super) fn note_pinned(&mut self, object: &Value) {
        let object = self.value(object);
        let is_object = value!(self, "call i1 @juliair.is_object(W {object})");
        self.when(&is_object, |this| {
            let region = value!(this, "call token (...) @llvm.julia.gc_preserve_begin(W {object})");
            let start = this.start_of(&object);
            let address = value!(this, "call ptr @julia.pointer_from_objref(D {start})");
            emit!(this, "call void @rt_collect()");
            let number = value!(this, "load i32, ptr {address}");
            emit!(this, "call void @llvm.julia.gc_preserve_end(token {region})");
            emit!(this, "call void @note(i32 {number})");
        });
    }
}
