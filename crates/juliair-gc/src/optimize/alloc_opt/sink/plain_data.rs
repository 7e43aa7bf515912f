//! Telling numbers from references that travel as bytes.
//!
//! Julia copies a struct that holds references with `memcpy`, which LLVM may turn into integer
//! loads and stores. In a heap object those bytes keep their targets alive, and in a slot they do
//! not. So a write waits in a slot only if what it writes is known to be no reference.

use juliair_core::ir::{HandleSet, Inst, IntPredicate, Kind, List, MetadataKind, Module, Value};

use crate::optimize::escape::{Role, Site, holds_reference};

const MOST_VALUES: usize = 32;

/// Whether a use writes nothing but typed references and bytes that are none.
pub(super) fn writes_plain_data<'ir>(site: &Site<'ir>, module: Module<'ir>) -> bool {
    let word = u64::from(module.pointer_size(0));
    match site.role {
        Role::Store => {
            let value = site.inst.operand(0);
            holds_reference(value.ty()) || module.store_size(value.ty()) < Some(word) || is_plain(value)
        }
        Role::Transfer if site.operand == 0 => {
            site.inst.operand(2).as_u64() < Some(word) || is_plain_memory(site.inst.operand(1))
        }
        _ => true,
    }
}

fn is_plain(value: Value<'_>) -> bool {
    let mut seen = HandleSet::default();
    let mut pending = List::from_slice(&[value]);
    while let Some(value) = pending.pop() {
        let Some(inst) = value.as_inst().filter(|_| seen.insert(value)) else { continue };
        if seen.len() > MOST_VALUES {
            return false;
        }
        match inst.kind() {
            _ if is_number(inst) => {}
            Kind::Load if !is_plain_memory(inst.operand(0)) => return false,
            Kind::AtomicRmw | Kind::CmpXchg => return false,
            Kind::Select => pending.extend(inst.operands().skip(1)),
            Kind::Phi | Kind::Freeze | Kind::BitCast | Kind::IntToPtr | Kind::PtrToInt | Kind::Trunc | Kind::ZExt => {
                pending.extend(inst.operands());
            }
            Kind::ExtractValue
            | Kind::InsertValue
            | Kind::ExtractElement
            | Kind::InsertElement
            | Kind::ShuffleVector => {
                pending.extend(inst.operands());
            }
            // LLVM packs and unpacks the parts of a wide copy with these.
            Kind::Or | Kind::And | Kind::Shl | Kind::LShr if inst.ty().int_width() > Some(64) => {
                pending.extend(inst.operands())
            }
            _ => {}
        }
    }
    true
}

/// A copy of a reference is never floating point, has no range, and takes part in no arithmetic.
fn is_number(inst: Inst<'_>) -> bool {
    let computes = |user: Inst<'_>| match user.kind() {
        Kind::Add | Kind::Sub | Kind::Mul | Kind::SDiv | Kind::UDiv | Kind::SiToFp | Kind::UiToFp | Kind::Gep => true,
        Kind::ICmp => !matches!(user.int_predicate(), Some(IntPredicate::Eq | IntPredicate::Ne)),
        _ => false,
    };
    let is_integer = inst.ty().int_width().is_some();
    inst.ty().scalar().is_floating_point()
        || is_integer
            && (inst.metadata(MetadataKind::RANGE).is_some() || inst.users().filter_map(Value::as_inst).any(computes))
}

/// References on the stack are always in slots of their own type, where the collector finds them.
fn is_plain_memory(address: Value<'_>) -> bool {
    let object = address.underlying_object();
    match (object.as_inst().and_then(Inst::allocated_type), object.as_global()) {
        (Some(ty), _) => !holds_reference(ty),
        (_, Some(global)) => global.is_constant_variable(),
        _ => false,
    }
}
