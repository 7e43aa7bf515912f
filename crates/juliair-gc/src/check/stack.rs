//! Finding what is done to the `alloca`s that GC pointers are put in.

use std::ops::Range;

use juliair_core::PassContext;
use juliair_core::dialect::Behaviour;
use juliair_core::ir::{
    Attr, Call, HandleMap, HandleSet, Inst, Kind, List, LlvmIntrinsic, MemoryEffects, Place, Type, TypeKind, Value,
};

use super::lanes::{Lanes, is_gc_pointer};
use super::layout::slot_call;
use super::objects::Object;

const ALL_BYTES: Range<i64> = i64::MIN..i64::MAX;

/// The memory of one `alloca`, wherever lowering has put it.
#[derive(Clone, Copy)]
pub(super) struct Area<'ir> {
    pub(super) address: Value<'ir>,
    /// Whether its address goes where it cannot be followed, so that any call may read it.
    pub(super) escapes: bool,
}

pub(super) enum Effect<'ir> {
    /// Uses the GC pointers that the bytes may hold.
    Read,
    /// Replaces all the bytes.
    Overwrite,
    /// May put GC pointers in the bytes: those of a value, or else some that a callee returns.
    /// `is_scanned` says that the collector finds them in the frame without a spill.
    Put { value: Option<Value<'ir>>, objects: List<Object>, is_scanned: bool },
}

pub(super) struct Access<'ir> {
    pub(super) inst: Inst<'ir>,
    pub(super) area: Area<'ir>,
    pub(super) bytes: Range<i64>,
    pub(super) effect: Effect<'ir>,
}

impl Access<'_> {
    pub(super) fn objects_mut(&mut self) -> &mut [Object] {
        match &mut self.effect {
            Effect::Put { objects, .. } => objects,
            _ => &mut [],
        }
    }
}

/// The accesses to every area that may get a GC pointer, by instruction. The objects are left to
/// be filled in.
pub(super) fn accesses<'ir>(
    allocas: &[(Value<'ir>, Option<u64>)],
    with_references: &HandleSet<Value<'ir>>,
    lanes: &mut Lanes<'ir>,
    cx: &PassContext<'ir>,
) -> HandleMap<Inst<'ir>, Vec<Access<'ir>>> {
    let mut finder = Finder { cx, lanes, with_references, found: Vec::new(), unscanned_results: HandleSet::default() };
    for &(address, _) in allocas {
        finder.follow(address);
    }
    let mut by_instruction: HandleMap<_, Vec<_>> = HandleMap::default();
    for mut access in finder.found {
        if let Effect::Put { value: None, is_scanned, .. } = &mut access.effect {
            *is_scanned = !finder.unscanned_results.contains(&access.inst);
        }
        by_instruction.entry(access.inst).or_default().push(access);
    }
    by_instruction
}

struct Finder<'a, 'ir> {
    cx: &'a PassContext<'ir>,
    lanes: &'a mut Lanes<'ir>,
    /// The areas in which any callee may put an object.
    with_references: &'a HandleSet<Value<'ir>>,
    found: Vec<Access<'ir>>,
    /// The calls that may return their roots in memory outside the frame.
    unscanned_results: HandleSet<Inst<'ir>>,
}

/// A pointer that may be into an area. It has an offset only if it always is at that place.
#[derive(Clone, Copy)]
struct Pointer<'ir> {
    area: Area<'ir>,
    offset: Option<i64>,
}

impl Pointer<'_> {
    fn bytes(self, length: Option<u64>) -> Option<Range<i64>> {
        Some(self.offset?..self.offset?.checked_add_unsigned(length?)?)
    }
}

impl<'ir> Finder<'_, 'ir> {
    fn follow(&mut self, address: Value<'ir>) {
        let (start, area) = (self.found.len(), Area { address, escapes: false });
        let mut escapes = false;
        let mut seen = HandleSet::default();
        let mut pending = vec![(address, Some(0_i64))];
        while let Some((pointer, offset)) = pending.pop() {
            for site in pointer.uses() {
                let user = site.user();
                match user.kind() {
                    Kind::Gep if seen.insert(user) => {
                        let added = user.gep_constant_offset(self.cx.module());
                        pending.push((user, offset.and_then(|offset| offset.checked_add(added?))));
                    }
                    Kind::BitCast | Kind::AddrSpaceCast | Kind::Freeze => pending.push((user, offset)),
                    Kind::Phi | Kind::Select if seen.insert(user) => pending.push((user, None)),
                    Kind::Gep | Kind::Phi | Kind::Select | Kind::ICmp => {}
                    _ => {
                        let pointer = Pointer { area, offset };
                        escapes |= user.as_inst().and_then(|user| self.access(user, site.index(), pointer)).is_none();
                    }
                }
            }
        }
        if self.found[start..].iter().any(|access| matches!(access.effect, Effect::Put { .. })) {
            self.found[start..].iter_mut().for_each(|access| access.area.escapes = escapes);
        } else {
            self.found.truncate(start);
        }
    }

    fn add(&mut self, inst: Inst<'ir>, pointer: Pointer<'ir>, length: Option<u64>, effect: Effect<'ir>) {
        let bytes = pointer.bytes(length);
        if bytes.is_some() || !matches!(effect, Effect::Overwrite) {
            self.found.push(Access { inst, area: pointer.area, bytes: bytes.unwrap_or(ALL_BYTES), effect });
        }
    }

    fn put(&mut self, inst: Inst<'ir>, pointer: Pointer<'ir>, length: Option<u64>, value: Value<'ir>) {
        if self.lanes.count(value.ty()) > 0 && !value.kind().is_constant() {
            let is_scanned = slot_call(pointer.area.address).is_some();
            self.add(inst, pointer, length, Effect::Put { value: Some(value), objects: List::new(), is_scanned });
        }
    }

    /// Notes what `inst` does through its operand `index`, or returns `None` if the address escapes.
    fn access(&mut self, inst: Inst<'ir>, index: u32, pointer: Pointer<'ir>) -> Option<()> {
        let size = |value: Value<'ir>| self.cx.module().store_size(value.ty());
        match (inst.kind(), index) {
            (Kind::Load, _) if self.lanes.count(inst.ty()) == 0 => {}
            (Kind::Load, _) => self.add(inst, pointer, size(inst.value()), Effect::Read),
            (Kind::Store, 1) => {
                let length = size(inst.operand(0));
                self.add(inst, pointer, length, Effect::Overwrite);
                self.put(inst, pointer, length, inst.operand(0));
            }
            (Kind::AtomicRmw | Kind::CmpXchg, 0) => {
                let value = inst.operands().last()?;
                let length = size(value);
                self.add(inst, pointer, length, Effect::Read);
                self.put(inst, pointer, length, value);
            }
            _ => self.call(inst.as_call()?, index, pointer),
        }
        Some(())
    }

    fn call(&mut self, call: Call<'ir>, index: u32, pointer: Pointer<'ir>) {
        use LlvmIntrinsic::*;
        let inst = call.inst();
        let length = || call.operand(2).as_u64();
        match (call.llvm_intrinsic(), index) {
            (Some(LifetimeStart | LifetimeEnd), _) if pointer.offset.is_some() => {
                self.found.push(Access { inst, area: pointer.area, bytes: ALL_BYTES, effect: Effect::Overwrite });
            }
            (Some(LifetimeStart | LifetimeEnd), _) => {}
            (Some(Memset | MemsetInline | Memcpy | MemcpyInline | Memmove), 0) => {
                self.add(inst, pointer, length(), Effect::Overwrite);
            }
            (Some(Memcpy | MemcpyInline | Memmove), _) => self.add(inst, pointer, length(), Effect::Read),
            (Some(MaskedStore | MaskedScatter), 1) => self.put(inst, pointer, None, call.operand(0)),
            _ => {
                let result = call.attribute(Place::Parameter(0), Attr::StructRet).and_then(|sret| sret.ty());
                let result = result.filter(|&ty| self.lanes.count(ty) > 0);
                let inferred = result.filter(|_| !self.cx.has(Behaviour::RETURN_ROOTS_ATTRIBUTE));
                let gets_roots = inferred.is_some_and(|ty| index == u32::from(!is_all_gc_pointers(ty)))
                    || call.string_attribute(Place::Parameter(index), "julia.return_roots").is_some();
                if gets_roots && slot_call(pointer.area.address).is_none() {
                    self.unscanned_results.insert(inst);
                }
                if gets_roots || index == 0 && result.is_some() {
                    let size = result.filter(|_| index == 0).and_then(|ty| self.cx.module().store_size(ty));
                    self.add(inst, pointer, size, Effect::Overwrite);
                    self.add(inst, pointer, size, Effect::Put { value: None, objects: List::new(), is_scanned: false });
                } else {
                    self.add(inst, pointer, None, Effect::Read);
                    self.let_callee_put(call, index, pointer);
                }
            }
        }
    }

    fn let_callee_put(&mut self, call: Call<'ir>, index: u32, pointer: Pointer<'ir>) {
        let has = |attr| call.attribute(Place::Parameter(index), attr).is_some();
        if self.with_references.contains(&pointer.area.address)
            && call.llvm_intrinsic().is_none()
            && call.memory_effects().contains(MemoryEffects::WRITE_ARGUMENTS)
            && !(has(Attr::ReadOnly) || has(Attr::ReadNone) || has(Attr::ByVal))
        {
            self.unscanned_results.extend(slot_call(pointer.area.address).is_none().then_some(call.inst()));
            self.add(call.inst(), pointer, None, Effect::Put { value: None, objects: List::new(), is_scanned: false });
        }
    }
}

/// Such a result is its own array of roots; any other comes with one in the next argument.
fn is_all_gc_pointers(ty: Type<'_>) -> bool {
    match ty.kind() {
        TypeKind::Struct => (0..ty.element_count()).filter_map(|index| ty.element(index)).all(is_all_gc_pointers),
        TypeKind::Array => ty.element(0).is_some_and(is_all_gc_pointers),
        _ => is_gc_pointer(ty),
    }
}
