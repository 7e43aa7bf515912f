//! Allocating an object of a custom runtime: a cell from the buffer or the allocator, then its tag.

use juliair_core::dialect::BumpPointer;
use juliair_core::ir::{Builder, Call, IntPredicate, Kind, Value};

use super::expand::{Expander, forget_noalias_result, offset};

impl<'ir> Expander<'_, 'ir> {
    /// Emits what `julia.gc_alloc_obj(_, size, tag)` does before `call`, and returns the object.
    pub(crate) fn allocate(&self, call: Call<'ir>) -> Value<'ir> {
        let (at, module, collector) = (Builder::before(call.inst()), self.cx.module(), self.hooks.collector);
        let word = module.size_type();
        let header = i64::from(collector.header_words()) * self.word_bytes().cast_signed();
        let tag = self.bits(at, call.operand(2).strip_pointer_casts());
        let bytes = self.cell_size(at, call.operand(1), header);
        let may_fit = |bump: &BumpPointer| bytes.as_u64().is_none_or(|bytes| bytes <= bump.largest_cell().into());
        let cell = match collector.bump_pointer().filter(may_fit) {
            Some(bump) => self.bump(call, bump, bytes, tag),
            None => self.call_allocator(at, bytes, tag),
        };

        let at = Builder::before(call.inst());
        let fields = offset(at, cell, header);
        if header > 0 {
            at.store(tag, offset(at, cell, header - self.word_bytes().cast_signed()), self.word_bytes());
        }
        if !collector.zeroes_cells() {
            let length = at.binary(Kind::Sub, bytes, word.constant(header));
            at.memset(fields, module.int(8, 0), length, self.word_bytes());
        }
        self.new_word(at, fields, call)
    }

    /// A size too large for any object stays so: it wraps round neither to a small one nor to a negative one.
    fn cell_size(&self, at: Builder<'ir>, size: Value<'ir>, header: i64) -> Value<'ir> {
        let word = at.module().size_type();
        let granule = self.hooks.collector.granule().map_or(0, u64::from).max(self.word_bytes()).cast_signed();
        let wide = if size.ty().int_width() > word.int_width() { size.ty() } else { word };
        let largest = wide.constant((i64::MAX >> (64 - 8 * self.word_bytes())) - header - granule);
        let size = at.resize_unsigned(size, wide);
        let mut size = at.resize_unsigned(at.select(at.icmp(IntPredicate::Ult, size, largest), size, largest), word);
        if header == 0 {
            // Each object needs an address of its own.
            size = at.select(at.icmp(IntPredicate::Eq, size, word.null()), word.constant(1), size);
        }
        at.binary(Kind::And, at.binary(Kind::Add, size, word.constant(header + granule - 1)), word.constant(-granule))
    }

    fn call_allocator(&self, at: Builder<'ir>, bytes: Value<'ir>, tag: Value<'ir>) -> Value<'ir> {
        let sizes = self.hooks.collector.size_classes().map_or(&[][..], |(_, sizes)| sizes);
        let class = bytes.as_u64().and_then(|bytes| sizes.iter().position(|&size| bytes <= size.into()));
        let (allocator, request) = match class.zip(self.hooks.class_allocator.as_ref()) {
            Some((class, allocator)) => (allocator, bytes.ty().constant(class as i64)),
            None => (&self.hooks.allocator, bytes),
        };
        let cell = at.call(allocator.get(), &[self.thread_field(at, 0), request, tag]);
        forget_noalias_result(cell);
        cell.named("cell")
    }

    fn bump(&self, call: Call<'ir>, bump: BumpPointer, bytes: Value<'ir>, tag: Value<'ir>) -> Value<'ir> {
        let (at, module) = (Builder::before(call.inst()), self.cx.module());
        let (raw, word, alignment) = (module.pointer_type(0), module.size_type(), self.word_bytes());
        let cursor_field = self.thread_field(at, bump.cursor());
        let cursor = at.load(raw, cursor_field, alignment).named("cursor");
        let limit = at.load(raw, self.thread_field(at, bump.limit()), alignment).named("limit");
        let room = at.binary(Kind::Sub, self.bits(at, limit), self.bits(at, cursor));
        // Signed, so that a limit below the cursor leaves no room.
        let mut is_slow = at.icmp(IntPredicate::Sgt, bytes, room);
        if bytes.as_u64().is_none() {
            let is_large = at.icmp(IntPredicate::Ugt, bytes, word.constant(bump.largest_cell().into()));
            is_slow = at.binary(Kind::Or, is_slow, is_large);
        }

        let [refill, inline] = self.fork(call.inst(), is_slow, ["allocate_slowly", "allocate_inline"]);
        let at = Builder::before(inline);
        at.store(at.inbounds_gep(module.int_type(8), cursor, &[bytes]), cursor_field, alignment);
        let cell = Builder::before(call.inst()).phi(raw);
        cell.add_incoming(cursor, inline.block());
        cell.add_incoming(self.call_allocator(Builder::before(refill), bytes, tag), refill.block());
        cell.named("cell")
    }
}
