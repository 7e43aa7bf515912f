//! Temporaries of numbers whose length is known only at run time: Julia's `Memory`, or a custom collector's plain object.

use super::intrinsics::type_constant;
use super::{DERIVED, Emitter, LOADED, OBJECT, mangled};
use crate::feature::Feature;
use crate::runtime::node::{MEMORY_DATA, MEMORY_HEADER};

/// In words. The stack has room for 32.
const LENGTHS: [usize; 8] = [1, 2, 7, 16, 31, 32, 33, 40];
/// How deep the functions nest that are given a buffer.
const MOST_CALLS: usize = 2;

#[derive(Clone)]
struct Buffer {
    object: String,
    length: String,
}

impl Emitter<'_> {
    /// Often in a function of its own, since one with a handler or a jump keeps its buffers on the heap.
    pub(super) fn buffers(&mut self) {
        self.reset_catcher();
        if self.dice.one_in(3) {
            return self.make_and_use_buffer();
        }
        let name = self.helper_name("buffers");
        let call = format!("i64 {name}({}i64 0)", self.thread_parameter());
        let signature = format!("internal i64 {name}({}i64 %unused) noinline", self.thread_parameter());
        self.define_helper(&name, &signature, |emitter| {
            emitter.make_and_use_buffer();
            emit!(emitter, "ret i64 1");
        });
        let catcher = self.choose_catcher(1);
        self.call_catching(catcher, &call, |emitter, result| emitter.note(&result));
    }

    fn is_memory(&self) -> bool {
        self.has(Feature::MemoryBuffers)
    }

    fn make_and_use_buffer(&mut self) {
        let mut buffer = self.some_buffer();
        for _ in 0..self.dice.below(4) {
            match self.dice.below(8) {
                0 | 1 => buffer = self.replace_buffer(&buffer),
                _ => self.use_buffer(&buffer, MOST_CALLS),
            }
        }
        self.read_buffer(&buffer);
    }

    /// A new one, which a callee may have made.
    fn some_buffer(&mut self) -> Buffer {
        let [first, second] = [(); 2].map(|()| self.dice.pick(&LENGTHS));
        if self.dice.one_in(4) && self.is_memory() {
            return self.constant_memory(first);
        }
        let condition = self.condition();
        let length = value!(self, "select i1 {condition}, i64 {first}, i64 {second}");
        if !self.dice.one_in(4) {
            return self.new_buffer(&length);
        }
        let (name, thread, inlining) = (self.helper_name("producer"), self.thread_parameter(), self.inlining());
        self.define_helper(&name, &format!("internal {OBJECT} {name}({thread}i64 %length){inlining}"), |emitter| {
            let buffer = emitter.new_buffer("%length");
            emitter.use_buffer(&buffer, 0);
            emit!(emitter, "ret {OBJECT} {}", buffer.object);
        });
        Buffer { object: value!(self, "call {OBJECT} {name}({thread}i64 {length})"), length }
    }

    fn inlining(&mut self) -> &'static str {
        self.dice.pick(&["", "", " noinline"])
    }

    fn new_buffer(&mut self, length: &str) -> Buffer {
        let bytes = value!(self, "shl i64 {length}, 3");
        let object = match self.collector() {
            Some(collector) => self.allocate_for(collector, &bytes, "@type.cell"),
            None if self.is_memory() => {
                let state = self.thread_state();
                value!(
                    self,
                    "call {OBJECT} @jl_alloc_genericmemory_unchecked(ptr {state}, i64 {bytes}, ptr @type.cell)"
                )
            }
            None => value!(self, "call {OBJECT} @allocate(i64 {bytes}, {OBJECT} {})", type_constant("@type.cell")),
        };
        self.initialise_buffer(Buffer { object, length: length.to_owned() }, &bytes)
    }

    /// One whose elements follow its header in the same allocation, as Julia makes it if the length is constant.
    fn constant_memory(&mut self, length: usize) -> Buffer {
        let object = self.allocate(MEMORY_HEADER + 8 * length, "@type.cell");
        let (start, field) = (self.raw_address(&object), self.field(&object, MEMORY_DATA));
        let data = value!(self, "getelementptr inbounds i8, ptr {start}, i64 {MEMORY_HEADER}");
        emit!(self, "store ptr {data}, {DERIVED} {field}, align 8, !tbaa !15");
        self.initialise_buffer(Buffer { object, length: length.to_string() }, &(8 * length).to_string())
    }

    fn initialise_buffer(&mut self, buffer: Buffer, bytes: &str) -> Buffer {
        if self.is_memory() {
            let header = self.field(&buffer.object, 0);
            emit!(self, "store i64 {}, {DERIVED} {header}, align 8", buffer.length);
        }
        // A custom collector's objects start as zeros.
        if self.collector().is_none() {
            let (ty, start) = self.start_of_buffer(&buffer);
            let arguments = [format!("{ty} {start}"), "i8 0".to_owned(), format!("i64 {bytes}"), "i1 false".to_owned()];
            self.call_intrinsic("void", &format!("memset.{}.i64", mangled(ty)), &arguments);
        }
        self.write_buffer(&buffer);
        buffer
    }

    fn start_of_buffer(&mut self, buffer: &Buffer) -> (&'static str, String) {
        match self.is_memory() {
            true => (LOADED, self.elements_of(&buffer.object)),
            false => (DERIVED, self.field(&buffer.object, 0)),
        }
    }

    /// The type and value of the addresses of the last element, and of one of the first three.
    fn ends_of(&mut self, buffer: &Buffer) -> [String; 2] {
        let ((ty, start), input) = (self.start_of_buffer(buffer), self.input_below(3));
        let indices =
            [value!(self, "sub i64 {}, 1", buffer.length), value!(self, "urem i64 {input}, {}", buffer.length)];
        indices.map(|index| format!("{ty} {}", value!(self, "getelementptr inbounds i64, {ty} {start}, i64 {index}")))
    }

    fn write_buffer(&mut self, buffer: &Buffer) {
        let number = self.input_below(200);
        for address in self.ends_of(buffer) {
            emit!(self, "store i64 {number}, {address}, align 8");
        }
    }

    fn read_buffer(&mut self, buffer: &Buffer) {
        let addresses = self.ends_of(buffer);
        if self.dice.one_in(2) {
            self.safepoint();
        }
        for address in addresses {
            let number = value!(self, "load i64, {address}, align 8");
            self.note(&number);
        }
    }

    fn observe_buffer(&mut self, Buffer { object, length }: &Buffer) {
        match self.is_memory() {
            true => emit!(self, "call void @observe_memory({OBJECT} {object})"),
            false => emit!(self, "call void @observe_words({OBJECT} {object}, i64 {length})"),
        }
    }

    fn use_buffer(&mut self, buffer: &Buffer, calls: usize) {
        match self.dice.below(12) {
            0 => {
                let condition = self.condition();
                self.when(&condition, |emitter| emitter.observe_buffer(buffer));
            }
            1..=3 if self.has(Feature::Raises) => self.maybe_raise_buffer(buffer),
            4..=6 if calls > 0 => self.pass_buffer(buffer, calls - 1),
            7 if self.is_memory() => {
                let region = self.preserve_begin(std::slice::from_ref(&buffer.object));
                let field = self.field(&buffer.object, MEMORY_DATA);
                let data = value!(self, "load ptr, {DERIVED} {field}, align 8");
                emit!(self, "call void @touch(ptr {data}, i64 0)");
                self.preserve_end(&region);
            }
            8 | 9 => self.write_buffer(buffer),
            _ => self.read_buffer(buffer),
        }
    }

    /// The block that throws may write once the buffer has escaped, through an address from before.
    fn maybe_raise_buffer(&mut self, buffer: &Buffer) {
        let [last, _] = self.ends_of(buffer);
        self.maybe_raise(|emitter| {
            emitter.observe_buffer(buffer);
            if emitter.dice.one_in(3) {
                emit!(emitter, "store i64 1000, {last}, align 8");
                emitter.observe_buffer(buffer);
            }
            buffer.object.clone()
        });
    }

    fn pass_buffer(&mut self, Buffer { object, length }: &Buffer, calls: usize) {
        let (name, thread, inlining) = (self.helper_name("consumer"), self.thread_parameter(), self.inlining());
        let signature = format!("internal void {name}({thread}{OBJECT} %buffer, i64 %length){inlining}");
        self.define_helper(&name, &signature, |emitter| {
            let buffer = Buffer { object: "%buffer".to_owned(), length: "%length".to_owned() };
            (0..2).for_each(|_| emitter.use_buffer(&buffer, calls));
            emit!(emitter, "ret void");
        });
        emit!(self, "call void {name}({thread}{OBJECT} {object}, i64 {length})");
    }

    /// Takes a new buffer for `first` on some paths, once or in a loop, in which the last one often outlives the next.
    fn replace_buffer(&mut self, first: &Buffer) -> Buffer {
        let [object, length] = ["%buffer", "%length"].map(|stem| self.fresh(stem));
        self.alloca(&object, OBJECT);
        self.alloca(&length, "i64");
        let assign = |emitter: &mut Self, buffer: &Buffer| {
            emit!(emitter, "store {OBJECT} {}, ptr {object}", buffer.object);
            emit!(emitter, "store i64 {}, ptr {length}", buffer.length);
        };
        let current = |emitter: &mut Self| Buffer {
            object: value!(emitter, "load {OBJECT}, ptr {object}"),
            length: value!(emitter, "load i64, ptr {length}"),
        };
        let replace = |emitter: &mut Self| {
            let (old, outlives) = (current(emitter), emitter.dice.one_in(2));
            if !outlives {
                emitter.read_buffer(&old);
            }
            let new = emitter.some_buffer();
            if outlives {
                emitter.read_buffer(&old);
            }
            if emitter.dice.one_in(8) {
                let answer = emitter.compare(&old.object, &new.object);
                emitter.note(&answer);
            }
            let condition = if emitter.dice.one_in(3) { emitter.condition() } else { "true".to_owned() };
            emitter.when(&condition, |emitter| assign(emitter, &new));
        };
        assign(self, first);
        if self.dice.one_in(3) {
            replace(self);
        } else {
            self.repeat(replace);
        }
        current(self)
    }
}
