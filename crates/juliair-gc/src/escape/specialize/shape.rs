//! The fields of an object as separate values, and the memory in which a callee hands them back.

use std::ops::Range;

use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Builder, Call, Function, HandleMap, Inst, List, Module, Ordering, Type, Value};

use crate::contract::references::is_reference;
use crate::escape::alloc_opt::{kept_alignment, merged_type, prologue};
use crate::escape::analysis::{Role, Site};
use crate::escape::fields::{Layout, covered_range};

const MOST_PIECES: usize = 16;
const WIDEST_PIECE: u32 = 8;

/// A field, or a part of one, that fits a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Piece<'ir> {
    pub(super) offset: u32,
    size: u32,
    pub(super) ty: Type<'ir>,
}

impl<'ir> Piece<'ir> {
    /// The pieces of all the bytes that `sites` access, in an object of `size` bytes. `None` if there are too many, or a
    /// reference is accessed as something else.
    pub(super) fn all_of<'a>(
        sites: impl Iterator<Item = &'a Site<'ir>> + Clone,
        size: u32,
        module: Module<'ir>,
    ) -> Option<Vec<Self>>
    where
        'ir: 'a,
    {
        let mut layout = Layout::of(sites.clone(), module, true);
        let fills = sites.filter(|site| site.role == Role::Fill);
        fills.filter_map(|fill| covered_range(fill, module)).for_each(|range| layout.cover(range));
        (!layout.has_unusual_reference && !layout.has_unknown_access).then_some(())?;
        let mut pieces = Vec::new();
        for field in layout.fields() {
            (field.end <= size).then_some(())?;
            let is_scalar = |ty: &Type<'ir>| !ty.is_vector() && field.size() <= WIDEST_PIECE;
            if let Some(ty) = merged_type(field, module).filter(is_scalar) {
                pieces.push(Self { offset: field.start, size: field.size(), ty });
                continue;
            }
            let mut offset = field.start;
            while offset < field.end {
                let size = WIDEST_PIECE.min(1 << (field.end - offset).ilog2());
                pieces.push(Self { offset, size, ty: module.int_type(8 * size) });
                offset += size;
            }
        }
        (pieces.len() <= MOST_PIECES).then_some(pieces)
    }

    pub(super) fn pointer_at(offset: u32, ty: Type<'ir>, module: Module<'ir>) -> Self {
        Self { offset, size: module.pointer_size(ty.address_space().unwrap_or_default()), ty }
    }

    pub(super) fn overlaps(self, bytes: &Range<u32>) -> bool {
        self.offset < bytes.end && bytes.start < self.offset + self.size
    }

    /// Whether each of `bytes` is in one of `pieces`, which ascend.
    pub(super) fn cover(pieces: &[Self], bytes: &Range<u32>) -> bool {
        let extend =
            |end: u32, piece: &Self| if piece.overlaps(&(end..end + 1)) { piece.offset + piece.size } else { end };
        pieces.iter().fold(bytes.start, extend) >= bytes.end
    }

    pub(super) fn load(self, object: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
        let (address, alignment) = self.place_in(object, here);
        self.ordered(here.load(self.ty, address, alignment)).value()
    }

    pub(super) fn store(self, object: Value<'ir>, value: Value<'ir>, here: Builder<'ir>) -> Inst<'ir> {
        let (address, alignment) = self.place_in(object, here);
        self.ordered(here.store(value, address, alignment))
    }

    fn place_in(self, object: Value<'ir>, here: Builder<'ir>) -> (Value<'ir>, u64) {
        let start = here.to_address_space(object, DERIVED);
        let address = if self.offset == 0 { start } else { here.offset_bytes(start, self.offset.into()) };
        (address, kept_alignment(self.offset, here.module().pointer_size(0).into()))
    }

    fn ordered(self, access: Inst<'ir>) -> Inst<'ir> {
        if is_reference(self.ty) {
            access.set_ordering(Ordering::Unordered);
        }
        access
    }
}

/// The `alloca`s that each function gives its callees for their replies, by type. A reply is read at once, so calls share them.
pub(super) type ReplyMemory<'ir> = HandleMap<(Function<'ir>, Type<'ir>), List<Value<'ir>>>;

/// Some values that a callee leaves in its caller's stack memory. References have an array of their own, which root
/// placement puts in the frame; so the callee takes up to two pointers.
pub(super) struct Reply<'ir> {
    types: Vec<Type<'ir>>,
}

impl<'ir> Reply<'ir> {
    pub(super) fn new(types: impl IntoIterator<Item = Type<'ir>>) -> Self {
        Self { types: types.into_iter().collect() }
    }

    fn arrays(&self, module: Module<'ir>) -> impl Iterator<Item = Type<'ir>> {
        let references = self.types.iter().filter(|&&ty| is_reference(ty)).count();
        let arrays = [
            (module.int_type(8 * WIDEST_PIECE), self.types.len() - references),
            (module.pointer_type(TRACKED), references),
        ];
        arrays.into_iter().filter(|&(_, count)| count > 0).map(|(element, count)| element.array(count as u64))
    }

    pub(super) fn parameter_types(&self, module: Module<'ir>) -> List<Type<'ir>> {
        self.arrays(module).map(|_| module.pointer_type(module.alloca_address_space())).collect()
    }

    /// The pointers that `callee` is given, which are its last parameters.
    pub(super) fn parameters_of(&self, callee: Function<'ir>) -> List<Value<'ir>> {
        callee.parameters().skip(callee.parameter_count() as usize - self.arrays(callee.module()).count()).collect()
    }

    /// The pointers that `call` is to give. It may already give others, for the reply about another object.
    pub(super) fn memory_for(&self, call: Call<'ir>, shared: &mut ReplyMemory<'ir>) -> List<Value<'ir>> {
        let caller = call.function();
        let choose = |ty| {
            let known = shared.entry((caller, ty)).or_default();
            let free = known.iter().copied().find(|&memory| call.arguments().all(|argument| argument != memory));
            free.unwrap_or_else(|| {
                let alloca = prologue(caller).alloca(ty, None);
                alloca.set_alignment(alloca.alignment().max(WIDEST_PIECE.into()));
                known.push(alloca.value().named("reply"));
                alloca.value()
            })
        };
        self.arrays(caller.module()).map(choose).collect()
    }

    fn address(&self, index: usize, memory: &[Value<'ir>], here: Builder<'ir>) -> Value<'ir> {
        let is_reference_there = is_reference(self.types[index]);
        let position = self.types[..index].iter().filter(|&&ty| is_reference(ty) == is_reference_there).count();
        let (array, stride) = match is_reference_there {
            true => (memory[memory.len() - 1], here.module().pointer_size(TRACKED)),
            false => (memory[0], WIDEST_PIECE),
        };
        if position == 0 { array } else { here.offset_bytes(array, position as i64 * i64::from(stride)) }
    }

    pub(super) fn write(&self, index: usize, value: Value<'ir>, memory: &[Value<'ir>], here: Builder<'ir>) {
        here.store(value, self.address(index, memory, here), 0);
    }

    /// All the values. The references are then cleared, or the frame would keep their objects alive.
    pub(super) fn take(&self, memory: &[Value<'ir>], here: Builder<'ir>) -> List<Value<'ir>> {
        let take = |(index, &ty): (usize, &Type<'ir>)| {
            let address = self.address(index, memory, here);
            let value = here.load(ty, address, 0).value();
            if is_reference(ty) {
                here.store(ty.null(), address, 0);
            }
            value
        };
        self.types.iter().enumerate().map(take).collect()
    }
}
