//! Identity hashes.
//!
//! An object's hash is made from the address at which it was first asked for one. When such an object moves, its copy gets
//! a further word for the hash, so objects that are never hashed pay nothing.

use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;

use crate::fields::Object;
use crate::object::{HASH_FOLLOWS, HASHED};
use crate::{Handle, lock};

/// The nursery's addresses are used again after each collection, so the number of those goes into a young object's hash.
#[derive(Default)]
pub(crate) struct YoungHashes {
    collections: usize,
    /// The hashes of the objects that have stayed there through a collection.
    pinned: FxHashMap<usize, usize>,
}

impl YoungHashes {
    pub(crate) fn of(&self, address: usize) -> usize {
        self.pinned.get(&address).copied().unwrap_or_else(|| mix(mix(address).wrapping_add(self.collections)))
    }

    /// `staying` are the hashed objects that a collection has left in the nursery.
    pub(crate) fn advance(&mut self, staying: impl Iterator<Item = usize>) {
        self.pinned = staying.map(|address| (address, self.of(address))).collect();
        self.collections = self.collections.wrapping_add(1);
    }
}

/// Each bit of the result depends on many of `bits`.
pub(crate) fn mix(bits: usize) -> usize {
    let product = bits as u128 * 0x9e37_79b9_7f4a_7c15;
    let folded = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (folded ^ folded >> 32) as usize
}

impl Handle<'_> {
    /// A number that is the same for equal handles, and stays so when the object moves. It differs from run to run.
    pub fn identity_hash(&self) -> usize {
        let Some(object) = Object::of(self.thread, self.bits()) else { return mix(self.bits()) };
        let (geometry, tag) = (self.thread.geometry, object.tag().load(Ordering::Relaxed));
        if tag & HASH_FOLLOWS != 0 {
            // SAFETY: the object is whole.
            return object.load(unsafe { geometry.layout(object.address, tag) }.bytes - geometry.granule);
        }
        if tag & HASHED == 0 && !object.is_constant() {
            object.tag().fetch_or(HASHED, Ordering::Relaxed);
        }
        if self.thread.young().has_object(object.address) {
            lock(&self.thread.shared().young_hashes).of(object.address)
        } else {
            mix(object.address)
        }
    }
}
