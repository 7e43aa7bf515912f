//! Allocating an object of a custom runtime: a cell from the buffer or the allocator, then its tag.

use juliair_core::dialect::BumpPointer;
use juliair_core::ir::{Builder, Call, IntPredicate, Kind, Value};

use super::expand::{Expander, forget_noalias_result, offset, replace};
use super::neighbours::Allocation;

impl<'ir> Expander<'_, 'ir> {
    /// Replaces each `julia.gc_alloc_obj(_, size, tag)` of `group`. All their cells are taken where the first is.
    pub(super) fn allocate(&self, group: &[Allocation<'ir>]) {
        let (first, collector) = (group[0].call, self.hooks.collector);
        let (at, word) = (Builder::before(first.inst()), self.cx.module().size_type());
        let header = i64::from(collector.header_words()) * self.word_bytes().cast_signed();
        let tags: Vec<_> = group.iter().map(|it| self.bits(at, it.call.operand(2).strip_pointer_casts())).collect();
        let sizes: Vec<_> =
            group.iter().map(|allocation| self.cell_size(at, allocation.call.operand(1), header)).collect();
        let bytes = sizes[1..].iter().fold(sizes[0], |sum, &size| at.binary(Kind::Add, sum, size));
        let tag = (group.len() == 1).then(|| tags[0]);
        let may_fit = |bump: &BumpPointer| bytes.as_u64().is_none_or(|bytes| bytes <= bump.largest_cell().into());
        let cells = match collector.bump_pointer().filter(may_fit) {
            Some(bump) => self.bump(first, bump, bytes, tag),
            None => self.call_allocator(at, bytes, tag),
        };

        let (at, mut start, mut objects) = (Builder::before(first.inst()), 0, Vec::new());
        for ((allocation, tag), size) in group.iter().zip(tags).zip(sizes) {
            let fields = offset(at, cells, start + header);
            if header > 0 {
                at.store(tag, offset(at, cells, start + header - self.word_bytes().cast_signed()), self.word_bytes());
            }
            if !collector.zeroes_cells() {
                self.zero(at, fields, at.binary(Kind::Sub, size, word.constant(header)), allocation.filled_words);
            }
            objects.push(fields);
            start += size.as_i64().unwrap_or(0);
        }
        for (&Allocation { call, .. }, fields) in group.iter().zip(objects) {
            replace(call, self.new_word(Builder::before(call.inst()), fields, call));
            self.cx.erase(call.inst());
        }
    }

    /// Zeroes `length` bytes of fields, but for the words that are about to be filled.
    fn zero(&self, at: Builder<'ir>, fields: Value<'ir>, length: Value<'ir>, filled_words: u64) {
        let word = self.word_bytes().cast_signed();
        let zero =
            |start, length| _ = at.memset(offset(at, fields, start), at.module().int(8, 0), length, self.word_bytes());
        let Some(end) = length.as_i64() else { return zero(0, length) };
        let filled = (0..64).filter(|index| filled_words >> index & 1 == 1).map(|index| index * word);
        let mut start = 0;
        for next in filled.take_while(|&next| next < end).chain([end]) {
            if start < next {
                zero(start, length.ty().constant(next - start));
            }
            start = next + word;
        }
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

    /// Merged cells have no `tag`, and no size class.
    fn call_allocator(&self, at: Builder<'ir>, bytes: Value<'ir>, tag: Option<Value<'ir>>) -> Value<'ir> {
        let sizes = self.hooks.collector.size_classes().filter(|_| tag.is_some()).map_or(&[][..], |(_, sizes)| sizes);
        let class = bytes.as_u64().and_then(|bytes| sizes.iter().position(|&size| bytes <= size.into()));
        let (allocator, request) = match class.zip(self.hooks.class_allocator.as_ref()) {
            Some((class, allocator)) => (allocator, bytes.ty().constant(class as i64)),
            None => (&self.hooks.allocator, bytes),
        };
        let cell =
            at.call(allocator.get(), &[self.thread_field(at, 0), request, tag.unwrap_or_else(|| bytes.ty().null())]);
        forget_noalias_result(cell);
        cell.named("cell")
    }

    fn bump(&self, call: Call<'ir>, bump: BumpPointer, bytes: Value<'ir>, tag: Option<Value<'ir>>) -> Value<'ir> {
        let (at, module) = (Builder::before(call.inst()), self.cx.module());
        let (raw, word, alignment) = (module.pointer_type(0), module.size_type(), self.word_bytes());
        let cursor_field = self.thread_field(at, bump.cursor());
        let cursor = at.load(raw, cursor_field, alignment).named("cursor");
        let limit = at.load(raw, self.thread_field(at, bump.limit()), alignment).named("limit");
        let mut is_slow = if alignment == 8 {
            // No buffer lies so near the end of 64 bits of addresses that the sum of a small size would wrap round.
            at.icmp(IntPredicate::Ugt, at.gep(module.int_type(8), cursor, &[bytes]), limit)
        } else {
            // Signed, so that a limit below the cursor leaves no room.
            at.icmp(IntPredicate::Sgt, bytes, at.binary(Kind::Sub, self.bits(at, limit), self.bits(at, cursor)))
        };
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
