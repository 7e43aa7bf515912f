//! A `Memory` of numbers, whose data is reached through a loaded pointer.

use super::intrinsics::type_constant;
use super::{DERIVED, Emitter, LOADED, OBJECT};
use crate::program::Statement;
use crate::runtime::node::{MEMORY_DATA, MEMORY_HEADER};

pub const DECLARATION: &str = r#"
declare noalias nonnull ptr addrspace(10) @julia.gc_alloc_memory(ptr, i64, ptr addrspace(10), i64, i1)
  nounwind willreturn allockind("alloc") memory(argmem: read, inaccessiblemem: readwrite)
"#;

impl Emitter<'_> {
    pub(super) fn with_memory(&mut self, body: &[Statement]) {
        // The last is too large for a pool.
        let (words, is_zeroed) = (self.dice.pick(&[1, 2, 3, 8, 300]), !self.dice.one_in(3));
        let bytes = if self.dice.one_in(5) {
            let spare = self.input_below(64);
            value!(self, "add i64 {spare}, {}", 8 * words)
        } else {
            (8 * words).to_string()
        };
        let memory = self.allocate_memory(&bytes, words, is_zeroed);
        let written = self.dice.below(words);
        let (element, number) = (self.element(&memory, written), self.input_below(200));
        emit!(self, "store i64 {number}, {LOADED} {element}, align 8");
        self.nested(body);
        match self.dice.below(6) {
            0 => emit!(self, "call void @observe({OBJECT} {memory})"),
            1 => {
                let length = self.field(&memory, 0);
                self.note_at(DERIVED, &length);
            }
            2 | 3 if is_zeroed => {
                let index = self.dice.below(words);
                let other = self.element(&memory, index);
                self.note_at(LOADED, &other);
            }
            _ => {}
        }
        self.note_at(LOADED, &element);
    }

    fn allocate_memory(&mut self, bytes: &str, words: usize, is_zeroed: bool) -> String {
        let ty = type_constant("@type.cell");
        if !self.is_plain() {
            let arguments = format!("ptr %task, i64 {bytes}, {OBJECT} {ty}, i64 {words}, i1 {is_zeroed}");
            return value!(self, "call noalias nonnull align 16 {OBJECT} @julia.gc_alloc_memory({arguments})");
        }
        let total = value!(self, "add i64 {bytes}, {MEMORY_HEADER}");
        let memory = value!(self, "call {OBJECT} @allocate(i64 {total}, {OBJECT} {ty})");
        let [length, pointer, data] = [0, MEMORY_DATA, MEMORY_HEADER].map(|offset| self.field(&memory, offset));
        emit!(self, "store i64 {words}, {DERIVED} {length}");
        emit!(self, "store {DERIVED} {data}, {DERIVED} {pointer}");
        emit!(self, "call void @llvm.memset.p11.i64({DERIVED} {data}, i8 0, i64 {bytes}, i1 false)");
        memory
    }

    /// A loaded pointer to the first.
    pub(super) fn elements_of(&mut self, memory: &str) -> String {
        let field = self.field(memory, MEMORY_DATA);
        let data = value!(self, "load ptr, {DERIVED} {field}, align 8");
        if self.is_plain() {
            value!(self, "addrspacecast ptr {data} to {LOADED}")
        } else {
            value!(self, "call {LOADED} @julia.gc_loaded({OBJECT} {memory}, ptr {data})")
        }
    }

    fn element(&mut self, memory: &str, index: usize) -> String {
        let start = self.elements_of(memory);
        value!(self, "getelementptr inbounds i64, {LOADED} {start}, i64 {index}")
    }
}
