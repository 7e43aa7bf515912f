//! Finding the roots of frames that are on no chain, by their return addresses.

use core::hash::{BuildHasherDefault, Hasher};
use core::ops::Range;
use core::ptr;
use std::collections::HashMap;
use std::vec::Vec;

use crate::{Frame, HAS_PREFIX, IS_ANCHOR, SavedChain, Slot, Slots};

const FORMAT: u8 = 1;
const NOT_ADDED: u8 = 0;
const NO_MAP: &str = "a call has no stack map: run the module's constructors before its code";
const WORD: isize = size_of::<usize>() as isize;
/// In an anchor's first word, this bit says that its function is only called where there is a record.
const HAS_MAPPED_CALLER: usize = HAS_PREFIX;

/// Where a walk stands: in a function, whose caller is next.
#[derive(Clone, Copy)]
#[repr(C)]
struct Position {
    /// The address of its return address.
    link: usize,
    /// The stack pointer of its caller, as it will be on return. A tail call may move `link`, but not this.
    top: usize,
}

/// The places in a frame, in bytes from the `top` of its callee.
#[derive(Clone, Copy, Debug, Default)]
struct Shape {
    link: isize,
    top: isize,
    slots: isize,
}

#[derive(Debug)]
struct Record {
    shape: Shape,
    /// A part of [`StackMaps::live`].
    live: Range<u32>,
}

/// The stack maps of a program's modules. Each module's constructor hands its table to a function of yours, which adds it.
///
/// A function with a map links no frame. When it calls code without maps, an *anchor* on the chain says where the stack
/// stands. From each anchor, the walk goes from caller to caller until it meets a return address that has no record.
///
/// | Word of an anchor | Holds |
/// | --- | --- |
/// | 0 | 2, or 3 if the caller must have a record |
/// | 1 | The frame or anchor that was newest before it |
/// | 2 | The address of its function's return address |
/// | 3 | The stack pointer that the caller will have on return |
///
/// A table is the byte 1, the number of records, and the records. Each number is LEB128. A module that is entered before
/// its constructor has run passes the byte 0 instead, and then traps.
///
/// | Part of a record | Holds |
/// | --- | --- |
/// | The return address | Its distance from the last one; or 0, and then four bytes with its distance from those |
/// | The live slots | A number of any length. Bit 0 says that a shape follows, and bit 1 + N that slot N is live |
/// | The shape, unless it is the last one | Three signed distances in words from the stack pointer after the call: to the function's own return address, to the stack pointer after its own return, and to slot 0 |
#[derive(Debug, Default)]
pub struct StackMaps {
    records: HashMap<usize, Record, BuildHasherDefault<AddressHasher>>,
    live: Vec<u8>,
}

impl StackMaps {
    /// No tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a module's table, and returns its size in bytes.
    ///
    /// # Safety
    /// `table` must be what a module's constructor passed. [Remove](StackMaps::remove) it before the module is unloaded.
    ///
    /// # Panics
    /// If it has another format, from another release, or says that the constructor has not run.
    pub unsafe fn add(&mut self, table: *const u8) -> usize {
        let Self { records, live } = self;
        // SAFETY: the caller passes a whole table.
        unsafe {
            Reader(table).records(|address, shape, slots| {
                let start = live.len() as u32;
                live.extend_from_slice(slots);
                records.insert(address, Record { shape, live: start..live.len() as u32 });
            })
        }
    }

    /// Takes a module's table out.
    ///
    /// # Safety
    /// As for [`StackMaps::add`].
    pub unsafe fn remove(&mut self, table: *const u8) {
        // SAFETY: the caller passes a whole table.
        unsafe { Reader(table).records(|address, _, _| _ = self.records.remove(&address)) };
        let old = core::mem::take(&mut self.live);
        for Record { live, .. } in self.records.values_mut() {
            let start = self.live.len() as u32;
            self.live.extend_from_slice(&old[live.start as usize..live.end as usize]);
            *live = start..self.live.len() as u32;
        }
    }

    /// How many calls have a record.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether none has.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Visits each slot of a stack that is not null, in linked frames and in those with maps. Only the former are pinned.
    ///
    /// # Safety
    /// As for [`SavedChain::slots`].
    ///
    /// # Panics
    /// If it meets a module whose table has not been added.
    #[inline]
    pub unsafe fn visit<'a>(&self, chain: &'a SavedChain, mut visit: impl FnMut(Slot<'a>)) {
        let mut next = chain.0;
        while !next.is_null() {
            // SAFETY: the frames are live, and each is what its first word says.
            unsafe {
                let flags = (*next).encoded_count;
                if flags & IS_ANCHOR == 0 {
                    Slots::of_frame(next).for_each(&mut visit);
                } else {
                    let callers = self.visit_callers((*next.cast::<Frame<Position>>()).slots, &mut visit);
                    assert!(callers > 0 || flags & HAS_MAPPED_CALLER == 0, "{NO_MAP}");
                }
                next = (*next).previous;
            }
        }
    }

    /// Returns how many it has visited.
    #[inline]
    unsafe fn visit_callers<'a>(&self, mut at: Position, visit: &mut impl FnMut(Slot<'a>)) -> usize {
        // SAFETY: each address that is read is in a live frame, by that frame's record.
        let read = |address: usize| unsafe { *ptr::with_exposed_provenance::<usize>(address) };
        // Recursion returns to the same place many times in a row.
        let (mut last_address, mut last_record, mut count) = (0, None, 0);
        loop {
            // AArch64 may sign a return address in its high bits.
            let address = if cfg!(target_arch = "aarch64") { read(at.link) << 16 >> 16 } else { read(at.link) };
            if address != last_address {
                (last_address, last_record) = (address, self.records.get(&address));
            }
            let Some(Record { shape, live }) = last_record else { return count };
            for &index in &self.live[live.start as usize..live.end as usize] {
                let place = at.top.wrapping_add_signed(shape.slots + isize::from(index) * WORD);
                if read(place) != 0 {
                    visit(Slot::unpinned(ptr::with_exposed_provenance_mut(place)));
                }
            }
            at = Position { link: at.top.wrapping_add_signed(shape.link), top: at.top.wrapping_add_signed(shape.top) };
            count += 1;
        }
    }
}

struct Reader(*const u8);

impl Reader {
    /// Visits each return address with its shape and live slots, and returns the table's size.
    unsafe fn records(mut self, mut visit: impl FnMut(usize, Shape, &[u8])) -> usize {
        let (start, mut address, mut shape, mut live) = (self.0, 0, Shape::default(), Vec::new());
        // SAFETY: the caller passes a whole table, and this reads no more than its format says.
        unsafe {
            let format = self.byte();
            assert!(format != NOT_ADDED, "{NO_MAP}");
            assert!(format == FORMAT, "the stack maps are of another release of juliair: compile the module again");
            for _ in 0..self.number(false) {
                address = match self.number(false) {
                    0 => {
                        let here = self.0.addr();
                        here.wrapping_add_signed(i32::from_ne_bytes([(); 4].map(|()| self.byte())) as isize)
                    }
                    distance => address.wrapping_add_signed(distance),
                };
                if self.live_slots(&mut live) {
                    let [link, top, slots] = [(); 3].map(|()| self.number(true) * WORD);
                    shape = Shape { link, top, slots };
                }
                visit(address, shape, &live);
            }
        }
        self.0.addr() - start.addr()
    }

    /// Returns whether a shape follows.
    unsafe fn live_slots(&mut self, live: &mut Vec<u8>) -> bool {
        live.clear();
        // SAFETY: the number is in the table.
        let mut byte = unsafe { self.byte() };
        let (has_shape, mut first) = (byte & 1 == 1, 0_usize);
        loop {
            let set = (0..7).filter(|bit| byte >> bit & 1 == 1);
            live.extend(set.filter_map(|bit| (first + bit).checked_sub(1)).map(|slot| slot as u8));
            if byte < 0x80 {
                return has_shape;
            }
            // SAFETY: as above.
            (byte, first) = (unsafe { self.byte() }, first + 7);
        }
    }

    unsafe fn number(&mut self, is_signed: bool) -> isize {
        let (mut number, mut shift) = (0, 0);
        loop {
            // SAFETY: the number is in the table.
            let byte = unsafe { self.byte() };
            (number, shift) = (number | isize::from(byte & 0x7f) << shift, shift + 7);
            if byte < 0x80 {
                return if is_signed && byte & 0x40 != 0 { number | -1 << shift } else { number };
            }
        }
    }

    unsafe fn byte(&mut self) -> u8 {
        let place = self.0;
        self.0 = place.wrapping_add(1);
        // SAFETY: the caller reads within the table.
        unsafe { *place }
    }
}

/// SipHash would take longer than the rest of a frame's visit.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("only addresses are hashed");
    }

    fn write_usize(&mut self, address: usize) {
        self.0 = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 32
    }
}
