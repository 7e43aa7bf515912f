//! The header of a `Memory` on the stack: its length, then a pointer to the elements that follow.
//!
//! A slot that holds its own address cannot be promoted, so loads of that pointer are forwarded
//! where nothing may change it, and it is stored only if something else may read it.

use juliair_core::PassContext;
use juliair_core::dialect::Intrinsic;
use juliair_core::ir::{Builder, HandleSet, Inst, List, Ordering, Value};

use super::rewrite::replace_by_pointer;
use crate::escape::allocation::{Allocation, MEMORY_DATA_OFFSET};
use crate::escape::analysis::{EscapeAnalysis, EscapeReason, Role, Site, Via};

/// Runs once every use of the allocation has become one of `slot`, which `clearing` zeroes.
pub(super) fn write_header<'ir>(
    allocation: Allocation<'ir>,
    slot: Inst<'ir>,
    clearing: Option<Inst<'ir>>,
    cx: &PassContext<'ir>,
) {
    let (module, here) = (cx.module(), Builder::before(allocation.call.inst()));
    let word = module.pointer_size(0);
    let at = |offset: u32| here.inbounds_gep(module.int_type(8), slot.value(), &[module.int(64, offset.into())]);
    here.store(here.resize_unsigned(allocation.call.operand(3), module.size_type()), at(0), word.into());
    let data = here.to_address_space(at(MEMORY_DATA_OFFSET), 0);

    let accesses = PointerAccesses::of(slot, clearing, data, cx);
    if accesses.as_ref().is_none_or(|accesses| accesses.is_read_otherwise) {
        here.store(data, at(word), word.into());
    }
    let Some(accesses) = accesses else { return };
    for load in accesses.loads {
        for tie in load.users().filter_map(Value::as_call) {
            let is_tie =
                tie.intrinsic() == Some(Intrinsic::GcLoaded) && tie.check_intrinsic(Intrinsic::GcLoaded).is_ok();
            if is_tie && tie.operand(1) == load.value() {
                replace_by_pointer(tie.inst(), data, cx);
            }
        }
        load.replace_uses_with(data);
        cx.erase(load);
    }
    if !accesses.is_read_otherwise {
        accesses.stores.into_iter().for_each(|store| cx.erase(store));
    }
}

/// The accesses to a data pointer that always points to the elements.
#[derive(Default)]
struct PointerAccesses<'ir> {
    loads: List<Inst<'ir>>,
    stores: List<Inst<'ir>>,
    is_read_otherwise: bool,
}

impl<'ir> PointerAccesses<'ir> {
    /// `None` if the pointer may be changed.
    fn of(slot: Inst<'ir>, clearing: Option<Inst<'ir>>, data: Value<'ir>, cx: &PassContext<'ir>) -> Option<Self> {
        let module = cx.module();
        let word = i64::from(module.pointer_size(0));
        let uses = EscapeAnalysis::of(slot);
        let stores_data = |site: &Site<'ir>| {
            site.role == Role::Escapes(EscapeReason::Stored) && site.offset == Some(MEMORY_DATA_OFFSET.cast_signed())
        };
        let data_stores: HandleSet<Inst<'ir>> =
            uses.sites.iter().filter(|site| stores_data(site)).map(|site| site.inst).collect();
        let mut accesses = Self::default();
        for site in uses.sites.iter().filter(|site| site.via == Via::Object && Some(site.inst) != clearing) {
            let size = match site.role {
                Role::Load | Role::Store | Role::Modify => site.accessed_type().and_then(|ty| module.store_size(ty)),
                Role::Fill | Role::Transfer => site.inst.operand(2).as_u64(),
                // The header lies outside what a pointer to the elements may reach.
                Role::Escapes(_) if stores_data(site) => continue,
                Role::Escapes(_) | Role::Address => return None,
                _ => continue,
            };
            let offset = site.offset.map(i64::from);
            let misses =
                |start: i64| start >= 2 * word || size.is_some_and(|size| start.saturating_add_unsigned(size) <= word);
            if offset.is_some_and(misses) {
                continue;
            }
            let is_plain = offset == Some(word) && site.accessed_type() == Some(data.ty()) && !site.inst.is_volatile();
            match site.role {
                Role::Load if is_plain => accesses.loads.push(site.inst),
                Role::Load => accesses.is_read_otherwise = true,
                Role::Transfer if site.operand == 1 => accesses.is_read_otherwise = true,
                Role::Store
                    if is_plain && site.inst.ordering() == Ordering::NotAtomic && data_stores.contains(&site.inst) =>
                {
                    accesses.stores.push(site.inst);
                }
                _ => return None,
            }
        }
        Some(accesses)
    }
}
