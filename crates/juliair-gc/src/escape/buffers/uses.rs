//! Sorting the uses of a buffer, and refusing one that needs the heap.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::DERIVED;
use juliair_core::ir::{Call, HandleSet, Inst, Kind, List, LlvmIntrinsic, Value};

use super::source::BufferKind;
use crate::contract::references::{holds_gc_pointer, is_reference};
use crate::contract::symbols::{callee_name, calls_runtime};
use crate::escape::allocation::MEMORY_DATA_OFFSET;
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Extent, Role, Site, Via};
use crate::escape::budget::Budget;
use crate::escape::fields::covered_range;

const MOST_NAMES: usize = 16;

/// A value that may be the buffer: its source, or a phi or select in which it meets others.
pub(super) struct Name<'ir> {
    pub(super) value: Value<'ir>,
    pub(super) sites: Vec<Site<'ir>>,
}

#[derive(Default)]
pub(in crate::escape) struct Uses<'ir> {
    pub(super) names: List<Name<'ir>>,
    /// The calls that are given it, on paths that may return, with the argument's index.
    pub(in crate::escape) calls: List<(Call<'ir>, u32)>,
    /// The uses that need it on the heap, in blocks that end in `unreachable`, each with the index of its name.
    pub(super) throws: List<(usize, Site<'ir>)>,
    /// The calls that make a `String` of it, likewise.
    pub(super) conversions: List<(usize, Call<'ir>)>,
    /// Whether there are questions about it that are answered once its allocation is in sight.
    pub(super) has_questions: bool,
    pub(super) holds_references: bool,
    holds_numbers: bool,
    /// The plain pointers to its elements.
    pub(super) data_pointers: List<Inst<'ir>>,
    /// The loads and stores through those.
    pub(super) plain_accesses: List<Inst<'ir>>,
    /// The stores and calls by which one of those, or a number made of it, goes out of sight, each with that operand.
    pub(super) leaks: List<(Inst<'ir>, Value<'ir>)>,
}

pub(in crate::escape) struct Survey<'a, 'ir> {
    pub(in crate::escape) kind: BufferKind,
    /// Whether an instruction may be given the buffer, since it only hands it to a caller into which it will be inlined.
    pub(in crate::escape) is_exit: &'a dyn Fn(Inst<'ir>) -> bool,
    pub(in crate::escape) cx: &'a PassContext<'ir>,
}

pub(super) fn only_throws(inst: Inst<'_>) -> bool {
    inst.block().terminator().kind() == Kind::Unreachable
}

impl<'ir> Survey<'_, 'ir> {
    /// `None` if some use, other than a call, needs `buffer` on the heap.
    pub(in crate::escape) fn uses_of(&self, buffer: Value<'ir>, budget: &mut Budget) -> Option<Uses<'ir>> {
        let (mut uses, mut values) = (Uses::default(), List::from_slice(&[buffer]));
        while let Some(&value) = values.get(uses.names.len()) {
            let sites = EscapeAnalysis::walk(value, self.cx.module(), Extent::default()).sites.into_vec();
            budget.spend(sites.len())?;
            for site in &sites {
                let is_merged = site.is_whole_merge() && site.parent.is_none() && self.kind != BufferKind::Object;
                if !is_merged {
                    self.add(site, &sites, &mut uses)?;
                } else if !values.contains(&site.inst.value()) {
                    (values.len() < MOST_NAMES).then(|| values.push(site.inst.value()))?;
                }
            }
            uses.names.push(Name { value, sites });
        }
        self.follow_data_pointers(&mut uses, budget)?;
        // The collector finds references on the stack by type, so a slot holds those alone or none.
        // Nothing keeps that slot for a preserve region, once LLVM sees that no code reads it.
        let is_preserved = uses.sites().any(|site| matches!(site.role, Role::Preserve | Role::Roots));
        (!uses.holds_references || !uses.holds_numbers && !is_preserved && self.kind == BufferKind::ConstantMemory)
            .then_some(uses)
    }

    fn add(&self, site: &Site<'ir>, sites: &[Site<'ir>], uses: &mut Uses<'ir>) -> Option<()> {
        let (name, is_memory) = (uses.names.len(), self.kind != BufferKind::Object);
        let space = site.inst.operand(site.operand).ty().address_space();
        match site.role {
            _ if site.via == Via::Address => return None,
            Role::Hint => {}
            // The casts to space 11 are what gets replaced.
            Role::Derives => (site.parent.is_some() || site.inst.kind() != Kind::Gep && !is_reference(site.inst.ty()))
                .then_some(())?,
            Role::Load | Role::Store | Role::Modify | Role::Fill | Role::Transfer
                if site.via == Via::Owner || !is_memory =>
            {
                (site.via == Via::Owner || site.parent.is_none() || space == Some(DERIVED)).then_some(())?;
                uses.note_element_access(site.inst, site.accessed_type().map(holds_gc_pointer))?;
            }
            Role::Load | Role::Store => {
                let bytes = covered_range(site, self.cx.module()).filter(|bytes| bytes.end <= MEMORY_DATA_OFFSET)?;
                let is_plain = !site.accessed_type().is_some_and(holds_gc_pointer);
                (is_plain
                    && (site.parent.is_none() || space == Some(DERIVED))
                    && (site.role == Role::Load || name == 0))
                    .then_some(())?;
                uses.data_pointers.extend(
                    (site.role == Role::Load && bytes.end > self.cx.module().pointer_size(0)).then_some(site.inst),
                );
            }
            Role::Address if self.kind == BufferKind::ConstantMemory && name == 0 && site.is_whole() => {
                for data in site.inst.users() {
                    (data.gep_constant_offset(self.cx.module())? >= MEMORY_DATA_OFFSET.into()).then_some(())?;
                    uses.data_pointers.push(data.as_inst()?);
                }
            }
            Role::Owner | Role::Preserve | Role::Roots if is_memory && site.via == Via::Object => {}
            Role::Barrier if site.operand == 0 => (name == 0).then(|| uses.holds_references = true)?,
            Role::Barrier => (only_throws(site.inst) || site.via == Via::Owner).then_some(())?,
            Role::Typeof | Role::WordTest => uses.has_questions = true,
            _ if site.compared_with().is_some_and(Value::is_null) => uses.has_questions |= !is_memory,
            // Headers are told apart by their addresses.
            Role::Escapes(EscapeReason::Compared) if is_memory && space == Some(DERIVED) => {}
            Role::Escapes(_) if site.is_whole() => self.add_escape(site, sites, uses)?,
            _ => return None,
        }
        Some(())
    }

    fn add_escape(&self, site: &Site<'ir>, sites: &[Site<'ir>], uses: &mut Uses<'ir>) -> Option<()> {
        let (name, is_memory) = (uses.names.len(), self.kind != BufferKind::Object);
        let is_cast = site.parent.is_none_or(|parent| sites[parent as usize].parent.is_none());
        match site.inst.as_call().filter(|call| site.operand < call.argument_count()) {
            _ if (self.is_exit)(site.inst) => {}
            Some(call) if is_memory && site.parent.is_none() && site.operand == 0 && makes_string(call) => {
                uses.conversions.push((name, call));
            }
            _ if only_throws(site.inst) => {
                (is_memory && is_cast && site.inst.kind() != Kind::Phi).then(|| uses.throws.push((name, *site)))?;
            }
            call => uses.calls.push((call?, site.operand)),
        }
        Some(())
    }

    fn follow_data_pointers(&self, uses: &mut Uses<'ir>, budget: &mut Budget) -> Option<()> {
        let (mut seen, mut pending) = (HandleSet::default(), uses.data_pointers.to_vec());
        while let Some(pointer) = pending.pop() {
            for (user, operand) in pointer.uses().into_iter().filter_map(|it| Some((it.user().as_inst()?, it.index())))
            {
                budget.spend(1)?;
                let call = user.as_call();
                match (user.kind(), operand) {
                    _ if (self.is_exit)(user) => {}
                    (Kind::ICmp, _) => {}
                    // The distance between two pointers is a number.
                    (Kind::Sub, _) if user.operands().all(|it| it.kind() == Kind::PtrToInt) => {}
                    (Kind::Load, _) | (Kind::Store, 1) => {
                        uses.plain_accesses.push(user);
                        let ty = if user.kind() == Kind::Load { user.ty() } else { user.operand(0).ty() };
                        uses.note_element_access(user, Some(holds_gc_pointer(ty)))?;
                    }
                    (Kind::Store, _) => {
                        let holder = user.operand(1).underlying_object();
                        let is_own_header = holder == uses.names[0].value;
                        (is_own_header || only_throws(user) || holder.kind() == Kind::Alloca).then_some(())?;
                        uses.holds_numbers |= !is_own_header && !only_throws(user);
                        uses.leaks.extend((!is_own_header).then_some((user, pointer.value())));
                    }
                    _ if call.and_then(Call::intrinsic) == Some(Intrinsic::GcLoaded) => {
                        if !uses.names.iter().any(|name| name.value == user.operand(0)) {
                            uses.holds_numbers = true;
                            uses.leaks.push((user, pointer.value()));
                        }
                    }
                    (Kind::Call, _) if uses.calls.iter().any(|(it, _)| Some(*it) == call) => {}
                    (Kind::Call, _) => {
                        uses.note_element_access(user, None)?;
                        match call.is_some_and(only_touches_bytes) {
                            true => uses.plain_accesses.push(user),
                            false => uses.leaks.push((user, pointer.value())),
                        }
                    }
                    (Kind::Gep | Kind::Phi | Kind::Select | Kind::BitCast | Kind::Freeze, _)
                    | (Kind::PtrToInt | Kind::IntToPtr | Kind::Add | Kind::Sub | Kind::And, _) => {
                        pending.extend(seen.insert(user).then_some(user));
                    }
                    _ => return None,
                }
            }
        }
        Some(())
    }
}

impl<'ir> Uses<'ir> {
    /// `is_typed_as_reference` is `None` for a call.
    fn note_element_access(&mut self, access: Inst<'ir>, is_typed_as_reference: Option<bool>) -> Option<()> {
        let fill = access.as_call().filter(|call| call.llvm_intrinsic() == Some(LlvmIntrinsic::Memset));
        match is_typed_as_reference {
            Some(true) => {
                let ty = if access.kind() == Kind::Load { access.ty() } else { access.operand(0).ty() };
                is_reference(ty).then(|| self.holds_references = true)?;
            }
            None if fill.is_some_and(|fill| fill.operand(1).is_null()) => {}
            _ => self.holds_numbers = true,
        }
        Some(())
    }

    pub(super) fn sites(&self) -> impl Iterator<Item = &Site<'ir>> {
        self.names.iter().flat_map(|name| &name.sites)
    }
}

/// Any other callee might keep the address, or hand it to another task while this one's stack is copied away.
fn only_touches_bytes(call: Call<'_>) -> bool {
    const COPIES: [LlvmIntrinsic; 3] = [LlvmIntrinsic::Memcpy, LlvmIntrinsic::Memmove, LlvmIntrinsic::Memset];
    let is_of_c = call.target().as_function().is_none_or(|callee| callee.is_declaration());
    call.llvm_intrinsic().is_some_and(|intrinsic| COPIES.contains(&intrinsic))
        || calls_runtime(call, "pchar_to_string")
        || is_of_c && callee_name(call).is_some_and(|name| name == "memcmp" || name.starts_with("cblas_"))
}

fn makes_string(call: Call<'_>) -> bool {
    call.argument_count() == 2
        && is_reference(call.ty())
        && call.operand(1).ty() == call.function().module().size_type()
        && calls_runtime(call, "genericmemory_to_string")
}
