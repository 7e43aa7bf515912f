//! The GC frame: a stack array of two header words, then one word for each root.
//!
//! The first word holds the number of roots above two bits of flags, and the second the frame
//! that was on top of the task's chain before.

use std::cell::OnceCell;

use crate::contract::frames::{HAS_PREFIX, ZEROED_WHEN_PUSHED};
use juliair_core::dialect::{Behaviour, address_space};
use juliair_core::ir::{Attr, Attribute, Builder, Call, Kind, Metadata, MetadataKind, Module, Place, Type, Value};
use juliair_core::{Error, ErrorKind, PassContext};

const HEADER_WORDS: i64 = 2;
const COUNT_WORD: i64 = 0;
const PREVIOUS_WORD: i64 = 1;
const FLAG_BITS: u32 = 2;
const LEAST_ALIGNMENT: u64 = 16;
const MEMSET_IS_VOLATILE: u32 = 3;
/// Keeps a frame's size and encoded count within 31 bits.
const MOST_ROOTS: u64 = 1 << 27;

/// The number of roots that `argument` of `call` gives.
pub(super) fn root_count(call: Call<'_>, argument: u32) -> Result<u32, Error> {
    call.operand(argument).as_u64().filter(|&count| count <= MOST_ROOTS).map(|count| count as u32).ok_or_else(|| {
        Error::new(ErrorKind::Intrinsic, format!("the size of a GC frame is not a constant of at most {MOST_ROOTS}"))
            .at(call.value())
            .with_remedy("pass a constant, or let `jl-late-lower-gc-frame` build the frame")
    })
}

/// Emits the code that stands for the frame intrinsics, each before its call.
pub(super) struct FrameEmitter<'ir> {
    module: Module<'ir>,
    root: Type<'ir>,
    index_type: Type<'ir>,
    /// The constants for the first words, which are addressed again and again.
    indices: [OnceCell<Value<'ir>>; 32],
    word_bytes: u64,
    tbaa: Metadata<'ir>,
    names_values: bool,
    clear_is_volatile: bool,
}

impl<'ir> FrameEmitter<'ir> {
    pub(super) fn new(cx: &PassContext<'ir>) -> Self {
        let module = cx.module();
        Self {
            module,
            root: module.pointer_type(address_space::TRACKED),
            index_type: module.int_type(32),
            indices: Default::default(),
            word_bytes: module.pointer_size(address_space::TRACKED).into(),
            tbaa: module.julia_tbaa(&["jtbaa_gcframe"], false),
            names_values: cx.has(Behaviour::NAMES_LOWERED_VALUES),
            clear_is_volatile: cx.has(Behaviour::VOLATILE_FRAME_CLEAR),
        }
    }

    /// `julia.new_gc_frame`: returns the cleared frame.
    pub(super) fn create(&self, call: Call<'ir>, roots: u32) -> Value<'ir> {
        let at = Builder::before(call.inst());
        let words = i64::from(roots) + HEADER_WORDS;
        let alignment = call.attribute(Place::Return, Attr::Align).map_or(0, Attribute::number).max(LEAST_ALIGNMENT);
        // Outside the entry block, an `alloca` would grow the stack each time that it ran.
        let elsewhere = call.function().entry().filter(|&entry| entry != call.block());
        let array = elsewhere.map_or(at, Builder::at_start).alloca(self.root, Some(self.index_type.constant(words)));
        array.set_alignment(alignment);
        let frame = at.cast(Kind::AddrSpaceCast, array.value(), call.ty());
        if call.string_attribute(Place::Function, ZEROED_WHEN_PUSHED).is_none() {
            self.zero(at, frame, words, alignment);
        }
        frame
    }

    fn zero(&self, at: Builder<'ir>, start: Value<'ir>, words: i64, alignment: u64) {
        let bytes = self.module.int(64, words * self.word_bytes.cast_signed());
        let clear = at.memset(start, self.module.int(8, 0), bytes, alignment);
        if self.clear_is_volatile {
            clear.set_operand(MEMSET_IS_VOLATILE, self.module.int(1, 1));
        } else {
            clear.set_metadata(MetadataKind::TBAA, Some(self.tbaa));
        }
    }

    /// `julia.push_gc_frame`.
    pub(super) fn push(&self, call: Call<'ir>, roots: u32, gc_stack: Value<'ir>) {
        let (at, frame) = (Builder::before(call.inst()), call.operand(0));
        if call.string_attribute(Place::Function, ZEROED_WHEN_PUSHED).is_some() {
            self.zero(at, self.word(at, frame, HEADER_WORDS), roots.into(), self.word_bytes);
        }
        let flags = i64::from(call.string_attribute(Place::Function, HAS_PREFIX).is_some());
        let count = self.module.size_type().constant(i64::from(roots) << FLAG_BITS | flags);
        let count_address = self.name(self.word(at, frame, COUNT_WORD), "frame.nroots");
        at.store(count, count_address, self.word_bytes).set_metadata(MetadataKind::TBAA, Some(self.tbaa));
        let previous_address = self.name(self.word(at, frame, PREVIOUS_WORD), "frame.prev");
        let previous = at.load(self.module.pointer_type(0), gc_stack, self.word_bytes);
        self.name(previous.value(), "task.gcstack");
        at.store(previous.value(), previous_address, self.word_bytes).set_metadata(MetadataKind::TBAA, Some(self.tbaa));
        at.store(frame, gc_stack, self.word_bytes);
    }

    /// `julia.pop_gc_frame`.
    pub(super) fn pop(&self, call: Call<'ir>, gc_stack: Value<'ir>) {
        let at = Builder::before(call.inst());
        let previous = at.load(self.root, self.word(at, call.operand(0), PREVIOUS_WORD), self.word_bytes);
        self.name(previous.value(), "frame.prev");
        previous.set_metadata(MetadataKind::TBAA, Some(self.tbaa));
        at.store(previous.value(), gc_stack, self.word_bytes).set_metadata(MetadataKind::TBAA, Some(self.tbaa));
    }

    /// `julia.get_gc_frame_slot`: returns the slot's address.
    pub(super) fn slot(&self, call: Call<'ir>) -> Value<'ir> {
        let (at, frame, index) = (Builder::before(call.inst()), call.operand(0), call.operand(1));
        let word = match index.as_u64().filter(|&index| index <= MOST_ROOTS) {
            Some(index) => self.index(index.cast_signed() + HEADER_WORDS),
            None => {
                // A narrower index could overflow, and a GEP would then extend its sign.
                let wide = if index.ty().int_width() < Some(32) { self.index_type } else { index.ty() };
                at.binary(Kind::Add, at.resize_unsigned(index, wide), wide.constant(HEADER_WORDS))
            }
        };
        at.cast(Kind::AddrSpaceCast, at.inbounds_gep(self.root, frame, &[word]), call.ty())
    }

    fn word(&self, at: Builder<'ir>, frame: Value<'ir>, index: i64) -> Value<'ir> {
        at.inbounds_gep(self.root, frame, &[self.index(index)])
    }

    fn index(&self, word: i64) -> Value<'ir> {
        let constant = || self.index_type.constant(word);
        self.indices.get(word as usize).map_or_else(constant, |known| *known.get_or_init(constant))
    }

    fn name(&self, value: Value<'ir>, name: &str) -> Value<'ir> {
        if self.names_values { value.named(name) } else { value }
    }
}
