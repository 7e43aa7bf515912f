//! Finding what is done to the stack memory that references are put in.

use std::ops::Range;

use juliair_core::analysis::Cfg;
use juliair_core::ir::{Attr, Call, Function, HandleMap, HandleSet, Inst, Kind, List, Place, Value};
use juliair_core::{Error, ErrorKind, PassContext};

use super::layout::slot_call;
use super::objects::Object;
use super::source::StackMemory;
use crate::contract::copies::{Bytes, copied_by, copied_from, is_poison_for_reference};
use crate::contract::lanes::is_scalable;
use crate::contract::parameters::{
    CalleeWrite, Returned, Signature, Writes, is_kept_until_return, is_loaded_word, may_read,
};
use crate::contract::pointers::{PointerUse, may_hold_address, split_offset};
use crate::contract::references::{holds_gc_pointer, holds_reference};

pub(super) const ALL_BYTES: Range<i64> = i64::MIN..i64::MAX;
/// Each area is followed on its own, so addresses that merge in long chains would take quadratic time.
const MOST_SHARED_USES: usize = 1 << 22;

/// The memory of one `alloca`, wherever lowering has put it, or of a parameter.
#[derive(Clone, Copy)]
pub(super) struct Area<'ir> {
    /// `None` stands for any of the arrays in the frame.
    pub(super) address: Option<Value<'ir>>,
    pub(super) is_in_frame: bool,
    /// Whether its address goes where it cannot be followed, so that any call may read it.
    pub(super) escapes: bool,
}

impl Area<'_> {
    pub(super) fn may_be(self, other: Self) -> bool {
        self.address == other.address
            || self.is_in_frame && other.is_in_frame && (self.address.is_none() || other.address.is_none())
    }
}

pub(super) enum Effect<'ir> {
    /// Uses the references that the bytes may hold: by loading them as such, or else by a copy or a call.
    Read { is_load: bool },
    /// Replaces all the bytes.
    Overwrite,
    /// Leaves all the bytes undefined.
    Undefine,
    /// May put the references of a value in the bytes.
    Put { value: Value<'ir>, objects: List<Object> },
    /// May put references there that no value stands for. `is_scanned` says that the collector finds them in the
    /// frame, and `needs_load` that they count as references only where they are loaded as such.
    PutUnknown { is_scanned: bool, needs_load: bool },
    /// Has just stored what the bytes hold to a slot.
    Mirror { slot: u32 },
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

/// The accesses to every area that may hold a reference. The objects are left to be filled in.
pub(super) struct Accesses<'ir> {
    pub(super) by_instruction: HandleMap<Inst<'ir>, Vec<Access<'ir>>>,
    /// By address of an area outside the frame: the bytes of each place that has a reference.
    pub(super) lanes: HandleMap<Value<'ir>, Vec<Range<i64>>>,
    /// A way in which references may reach an area unseen, which matters if there is any safepoint.
    pub(super) unseen_write: Option<Error>,
}

impl<'ir> Accesses<'ir> {
    /// # Errors
    /// If following the addresses would take too long.
    pub(super) fn new(
        function: Function<'ir>,
        cfg: &Cfg<'ir>,
        memories: &[(Value<'ir>, &StackMemory)],
        cx: &PassContext<'ir>,
    ) -> Result<Self, Error> {
        let accesses = Self { by_instruction: HandleMap::default(), lanes: HandleMap::default(), unseen_write: None };
        let mut finder = Finder {
            cx,
            cfg,
            accesses,
            found: Vec::new(),
            copies: Vec::new(),
            merged_in_frame: HandleSet::default(),
            unscanned_results: HandleSet::default(),
            shared_uses: 0,
        };
        let mut all = Vec::new();
        for &(address, memory) in memories {
            finder.follow(address, memory)?;
            all.append(&mut finder.found);
        }
        for store in function.instructions().filter(|inst| inst.kind() == Kind::Store) {
            finder.keep_for_caller(store);
        }
        for mut access in all.into_iter().chain(finder.found) {
            if let Effect::PutUnknown { is_scanned, .. } = &mut access.effect {
                *is_scanned &= access.area.is_in_frame || !finder.unscanned_results.contains(&access.inst);
            }
            finder.accesses.by_instruction.entry(access.inst).or_default().push(access);
        }
        Ok(finder.accesses)
    }
}

/// A write of bytes that may be references.
struct Copy<'ir> {
    inst: Inst<'ir>,
    area: Area<'ir>,
    bytes: Range<i64>,
    contents: Bytes,
    is_unkept: bool,
}

struct Finder<'a, 'ir> {
    cx: &'a PassContext<'ir>,
    cfg: &'a Cfg<'ir>,
    accesses: Accesses<'ir>,
    /// Those of the area in hand.
    found: Vec<Access<'ir>>,
    copies: Vec<Copy<'ir>>,
    merged_in_frame: HandleSet<Value<'ir>>,
    /// The calls that may return their roots in memory outside the frame.
    unscanned_results: HandleSet<Inst<'ir>>,
    shared_uses: usize,
}

/// A pointer that may be into an area. It has an offset only if it always is at that place.
#[derive(Clone, Copy)]
struct Pointer<'ir> {
    area: Area<'ir>,
    offset: Option<i64>,
    is_merged: bool,
}

impl<'ir> Finder<'_, 'ir> {
    fn follow(&mut self, address: Value<'ir>, memory: &StackMemory) -> Result<(), Error> {
        let is_in_frame = slot_call(address).is_some();
        let area = Area { address: Some(address), is_in_frame, escapes: false };
        let merged = Area { address: area.address.filter(|_| !is_in_frame), ..area };
        let mut escape = None;
        let mut seen = HandleSet::default();
        let mut pending = vec![(address, Pointer { area, offset: Some(0), is_merged: false })];
        while let Some((value, pointer)) = pending.pop() {
            for site in value.uses() {
                self.shared_uses += usize::from(pointer.is_merged);
                let Some(user) = site.user().as_inst().filter(|user| self.cfg.id(user.block()).is_some()) else {
                    continue;
                };
                let mut aliases = List::new();
                let used = PointerUse::of(user, site.index(), self.cx.module());
                let is_passed = matches!(used, PointerUse::Passes { .. });
                match used {
                    PointerUse::Offsets(step) => {
                        let offset = pointer.offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
                        pending.push((user.value(), Pointer { offset, ..pointer }));
                    }
                    PointerUse::Merges => aliases.push(user.value()),
                    PointerUse::IsStored => match self.loads_from(user.operand(1)) {
                        Some(loads) => aliases = loads,
                        None => escape = Some(user),
                    },
                    PointerUse::Escapes => escape = Some(user),
                    used => escape = self.access(user, site.index(), used, pointer).or(escape),
                }
                let has_references = memory.references.as_ref().is_none_or(|offsets| !offsets.is_empty());
                if has_references && is_passed && may_hold_address(user.ty()) {
                    aliases.push(user.value());
                }
                for alias in aliases {
                    if (if is_in_frame { &mut self.merged_in_frame } else { &mut seen }).insert(alias) {
                        pending.push((alias, Pointer { area: merged, offset: None, is_merged: true }));
                    }
                }
            }
            if self.shared_uses > MOST_SHARED_USES {
                let message = "the root checker cannot follow so many merges of addresses on the stack";
                return Err(Error::new(ErrorKind::UnsupportedInput, message)
                    .at(value)
                    .with_remedy("split the function"));
            }
        }
        self.settle(address, memory, escape);
        Ok(())
    }

    /// Turns the area's copies into accesses, now that it is known where it has references.
    fn settle(&mut self, address: Value<'ir>, memory: &StackMemory, escape: Option<Inst<'ir>>) {
        let (is_in_frame, word) = (slot_call(address).is_some(), i64::from(self.cx.module().pointer_size(0)));
        let typed: Vec<Range<i64>> = match &memory.references {
            Some(offsets) => offsets.iter().map(|&offset| offset..offset + word).collect(),
            None => vec![ALL_BYTES],
        };
        let touched = |lanes: &[Range<i64>], bytes: &Range<i64>| {
            lanes.partition_point(|lane| lane.end <= bytes.start)..lanes.partition_point(|lane| lane.start < bytes.end)
        };
        let is_split = self.found.iter().any(|access| match access.effect {
            Effect::Overwrite if access.inst.kind() == Kind::Store => {
                is_poison_for_reference(access.inst.operand(0), self.cx) && !touched(&typed, &access.bytes).is_empty()
            }
            ref effect => matches!(effect, Effect::PutUnknown { .. }),
        });
        let loads = self.found.iter().filter(|access| matches!(access.effect, Effect::Read { is_load: true }));
        let mut untyped: Vec<Range<i64>> = loads.map(|load| load.bytes.clone()).collect();
        untyped.retain(|bytes| touched(&typed, bytes).is_empty());
        untyped.sort_by_key(|bytes| (bytes.start, bytes.end));
        untyped.dedup();
        for Copy { inst, area, bytes, contents, is_unkept } in std::mem::take(&mut self.copies) {
            let mut put = |bytes, needs_load| {
                let effect = Effect::PutUnknown { is_scanned: is_in_frame, needs_load };
                self.found.push(Access { inst, area, bytes, effect });
            };
            let lanes = &typed[touched(&typed, &bytes)];
            if is_in_frame {
                put(bytes, false);
                continue;
            }
            lanes.iter().for_each(|lane| put(lane.clone(), is_split || contents == Bytes::ReferencesIfLoaded));
            if inst.kind().is_call() && contents >= Bytes::ReferencesIfTypedOrLoaded {
                let loaded = untyped.iter().filter(|lane| lane.start < bytes.end && bytes.start < lane.end);
                loaded.for_each(|lane| put(lane.clone(), true));
                if contents == Bytes::References && lanes.is_empty() {
                    put(bytes, false);
                }
            }
            if is_unkept && !lanes.is_empty() && !is_split {
                let message = "a call may put an object in stack memory outside the frame, and then collect";
                self.accesses.unseen_write.get_or_insert(Error::new(ErrorKind::Rooting, message).at(inst.value()));
            }
        }
        if let Some(escape) = escape.filter(|_| !is_in_frame && !typed.is_empty()) {
            let message = "the root checker cannot follow the address of references outside the frame";
            let error = Error::new(ErrorKind::UnsupportedInput, message).at(escape.value());
            self.accesses.unseen_write.get_or_insert(error.with_remedy("move the memory into the frame"));
        }
        let matters = |access: &Access<'ir>| {
            matches!(access.effect, Effect::Put { .. } | Effect::PutUnknown { .. } | Effect::Read { is_load: true })
        };
        if !is_in_frame && !self.found.iter().any(matters) {
            self.found.clear();
        }
        self.found.iter_mut().for_each(|access| access.area.escapes = escape.is_some());
        if !is_in_frame && !self.found.is_empty() {
            self.accesses.lanes.insert(address, typed);
        }
    }

    /// What may be a pointer that was stored at `address`, if that is in an `alloca` which only this function reads.
    fn loads_from(&mut self, address: Value<'ir>) -> Option<List<Value<'ir>>> {
        let mut holder = address;
        while matches!(holder.kind(), Kind::Gep | Kind::BitCast | Kind::AddrSpaceCast) && holder.operand(0) != address {
            self.shared_uses += 1;
            (self.shared_uses <= MOST_SHARED_USES).then_some(())?;
            holder = holder.operand(0);
        }
        let (mut loads, mut seen) = (List::new(), HandleSet::default());
        let mut pending = vec![Some(holder).filter(|holder| holder.kind() == Kind::Alloca)?];
        while let Some(pointer) = pending.pop() {
            for site in pointer.uses() {
                self.shared_uses += 1;
                let user = site.user();
                match PointerUse::of(user.as_inst()?, site.index(), self.cx.module()) {
                    PointerUse::Offsets(_) | PointerUse::Merges if seen.insert(user) => pending.push(user),
                    PointerUse::Loads { ty, .. } => {
                        let is_wide = self.cx.module().store_size(ty) >= Some(self.cx.module().pointer_size(0).into());
                        if is_wide && !ty.is_floating_point() && !(ty.is_pointer() && holds_reference(ty)) {
                            loads.push(user);
                        }
                    }
                    PointerUse::Writes { also_reads: true, .. } | PointerUse::CopiesFrom => return None,
                    PointerUse::Passes { .. } | PointerUse::IsStored | PointerUse::Escapes => return None,
                    _ => {}
                }
            }
        }
        Some(loads)
    }

    fn add(&mut self, inst: Inst<'ir>, pointer: Pointer<'ir>, bytes: Option<Range<i64>>, effect: Effect<'ir>) {
        if bytes.is_some() || !matches!(effect, Effect::Overwrite) {
            self.found.push(Access { inst, area: pointer.area, bytes: bytes.unwrap_or(ALL_BYTES), effect });
        }
    }

    fn add_copy(&mut self, inst: Inst<'ir>, pointer: Pointer<'ir>, bytes: Option<Range<i64>>, contents: Bytes) {
        if contents != Bytes::Harmless {
            let bytes = bytes.unwrap_or(ALL_BYTES);
            self.copies.push(Copy { inst, area: pointer.area, bytes, contents, is_unkept: false });
        }
    }

    /// Notes what `inst` does through its operand `index`, and returns it if it lets the address escape.
    fn access(
        &mut self,
        inst: Inst<'ir>,
        index: u32,
        used: PointerUse<'ir>,
        pointer: Pointer<'ir>,
    ) -> Option<Inst<'ir>> {
        let (cx, bytes) = (self.cx, used.bytes(inst, pointer.offset, self.cx.module()));
        match used {
            PointerUse::Loads { ty, .. } if holds_gc_pointer(ty) => {
                self.add(inst, pointer, bytes, Effect::Read { is_load: holds_reference(ty) });
            }
            PointerUse::Writes { value, is_plain, also_reads } => {
                let value = inst.operand(value);
                if also_reads {
                    self.add(inst, pointer, bytes.clone(), Effect::Read { is_load: holds_reference(value.ty()) });
                }
                if is_plain {
                    self.add(inst, pointer, bytes.clone(), Effect::Overwrite);
                }
                if holds_reference(value.ty()) && is_scalable(value.ty()) {
                    self.add_copy(inst, pointer, bytes, Bytes::References);
                } else if holds_gc_pointer(value.ty()) && !value.kind().is_constant() {
                    self.add(inst, pointer, bytes, Effect::Put { value, objects: List::new() });
                } else if is_loaded_word(value, cx.module()) {
                    self.add_copy(inst, pointer, bytes, copied_from(value.operand(0), inst.function(), cx));
                }
            }
            // An `alloca` of a size that varies is cleared for a length that varies too.
            PointerUse::Fills if bytes.is_none() && inst.operand(0).as_inst().is_some_and(is_dynamic_alloca) => {
                self.add(inst, pointer, Some(ALL_BYTES), Effect::Overwrite);
            }
            PointerUse::Fills => self.add(inst, pointer, bytes, Effect::Overwrite),
            PointerUse::CopiesTo => {
                self.add(inst, pointer, bytes.clone(), Effect::Overwrite);
                self.add_copy(inst, pointer, bytes, copied_by(inst, cx));
            }
            PointerUse::CopiesFrom => self.add(inst, pointer, bytes, Effect::Read { is_load: false }),
            PointerUse::Lifetime if !pointer.is_merged => self.add(inst, pointer, None, Effect::Undefine),
            PointerUse::Passes { may_write } => return self.call(inst.as_call()?, index, may_write, pointer),
            _ => {}
        }
        None
    }

    fn call(&mut self, call: Call<'ir>, index: u32, may_write: bool, pointer: Pointer<'ir>) -> Option<Inst<'ir>> {
        let (cx, inst) = (self.cx, call.inst());
        let shifted = |bytes: &Option<Range<i64>>| {
            let (bytes, offset) = bytes.as_ref().zip(pointer.offset)?;
            Some(bytes.start.checked_add(offset)?..bytes.end.checked_add(offset)?)
        };
        let result = call.attribute(Place::Parameter(index), Attr::StructRet).and_then(|sret| sret.ty());
        let result_bytes = shifted(&result.and_then(|ty| Some(0..cx.module().store_size(ty)?.try_into().ok()?)));
        self.add(inst, pointer, result_bytes.clone(), Effect::Overwrite);
        if let Some(returned) = Signature::Call(call).returned(index, cx) {
            if returned != Returned::DataBesideRoots && !pointer.area.is_in_frame {
                self.unscanned_results.insert(inst);
            }
            self.add(inst, pointer, result_bytes, Effect::PutUnknown { is_scanned: true, needs_load: false });
            return None;
        }
        if may_read(call, index) {
            self.add(inst, pointer, None, Effect::Read { is_load: false });
        }
        if !may_write || result.is_some_and(|ty| !holds_reference(ty)) {
            return None;
        }
        let writes = Writes::by_call(call, index, cx);
        for CalleeWrite { span, bytes: contents, is_unkept } in writes.of_references(cx) {
            let bytes = shifted(&span).unwrap_or(ALL_BYTES);
            self.copies.push(Copy { inst, area: pointer.area, bytes, contents, is_unkept });
        }
        writes.escapes.then_some(inst)
    }

    /// The caller may read what this function stores in its memory, whenever it returns.
    fn keep_for_caller(&mut self, store: Inst<'ir>) {
        let value = store.operand(0);
        if !holds_reference(value.ty()) || !is_kept_until_return(store, self.cx) {
            return;
        }
        let (parameter, offset) = split_offset(store.operand(1), self.cx.module());
        if !self.accesses.lanes.contains_key(&parameter) {
            let area = Area { address: Some(parameter), is_in_frame: false, escapes: true };
            let pointer = Pointer { area, offset: Some(offset), is_merged: false };
            self.access(store, 1, PointerUse::of(store, 1, self.cx.module()), pointer);
        }
    }
}

fn is_dynamic_alloca(inst: Inst<'_>) -> bool {
    inst.kind() == Kind::Alloca && inst.operand(0).as_u64().is_none()
}
