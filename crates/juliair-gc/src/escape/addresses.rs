//! Following an object's raw address, as a pointer or a number, to where it is used.
//!
//! A raw address keeps nothing alive, but it is valid until the collector could have run.

use juliair_core::dialect::address_space;
use juliair_core::ir::{HandleSet, Inst, Kind, List};

use crate::contract::calls::{Callee, OBJECT_AT};
use crate::contract::immutability::is_of_array_header;
use crate::contract::words::WordOp;

/// How many values one address is followed through, before the worst is assumed of it.
const MOST_VALUES: usize = 256;

#[derive(Default)]
pub(super) struct AddressUses<'ir> {
    /// The accesses, calls and returns that are given it.
    pub(super) users: List<Inst<'ir>>,
    /// It is written to memory, where any later call may find it.
    pub(super) is_stored: bool,
    /// That memory is not the header of one of Julia's arrays, which also keeps the address's owner alive.
    pub(super) is_stored_alone: bool,
    pub(super) is_returned: bool,
    /// It may be made a reference again, which the collector will take for an object in the heap.
    pub(super) becomes_reference: bool,
}

impl<'ir> AddressUses<'ir> {
    /// `address` is a call of `julia.pointer_from_objref` or `juliair.bits_of`.
    pub(super) fn of(address: Inst<'ir>) -> Self {
        let mut uses = Self::default();
        let (mut seen, mut is_passed, mut is_in_header) = (HandleSet::default(), false, false);
        let mut pending = List::from_slice(&[address]);
        while let Some(value) = pending.pop() {
            for site in value.uses() {
                let Some(user) = site.user().as_inst() else { continue };
                match (user.kind(), user.as_call().map(Callee::of)) {
                    (Kind::ICmp, _) => continue,
                    (Kind::AddrSpaceCast, _) if user.ty().address_space() == Some(address_space::TRACKED) => {
                        uses.becomes_reference = true;
                    }
                    (Kind::Ret, _) => uses.is_returned = true,
                    (Kind::Store, _) if is_of_array_header(user) => is_in_header |= site.index() == 0,
                    (Kind::Store, _) => uses.is_stored |= site.index() == 0,
                    (Kind::AtomicRmw | Kind::CmpXchg, _) => uses.is_stored |= site.index() != 0,
                    (Kind::Load | Kind::Switch, _) => {}
                    // An immediate may hold it, anywhere.
                    _ if WordOp::of(user.value()).is_some_and(WordOp::boxes) => uses.is_stored = true,
                    (_, Some(Callee::Unknown | Callee::Leaf)) => is_passed = true,
                    (_, Some(callee)) if user.may_read_memory() || user.may_write_memory() => {
                        is_passed |= matches!(callee, Callee::Julia(intrinsic) if intrinsic.is_generic_call());
                    }
                    _ if seen.len() == MOST_VALUES => (uses.is_stored, is_passed) = (true, true),
                    _ => {
                        if seen.insert(user) {
                            pending.push(user);
                        }
                        continue;
                    }
                }
                uses.users.push(user);
            }
        }
        (uses.is_stored_alone, uses.is_stored) = (uses.is_stored, uses.is_stored || is_in_header);
        // A module that makes references of addresses anywhere may do so with any that leaves this function.
        let is_used = |name| address.function().module().function(name).is_some_and(|it| it.is_used());
        uses.becomes_reference |=
            (is_passed || uses.is_stored) && (is_used(OBJECT_AT) || is_used(WordOp::WordOf.name()));
        uses
    }
}
