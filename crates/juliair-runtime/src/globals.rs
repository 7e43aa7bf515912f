//! The global roots and constant objects of every module that is loaded.

use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::{AtomicPtr, Ordering};

use crate::Slot;

/// The link of the oldest table. That of a table which is in no list is null.
const END: *mut GlobalTable = ptr::without_provenance_mut(1);

/// The start of one module's table, which is an array of words in writable memory:
///
/// | Words | Hold |
/// | --- | --- |
/// | 1 | Null, and the runtime's own from then on |
/// | 1 | The number of runs |
/// | 1 | The number of constant objects |
/// | 2 for each run | The address of a global's slot, and the number of slots from there on |
/// | 1 for each constant object | The address of its fields. The runtime may reorder these |
#[derive(Debug)]
#[repr(C)]
pub struct GlobalTable {
    older: AtomicPtr<GlobalTable>,
    runs: usize,
    constants: usize,
}

#[derive(Debug)]
#[repr(C)]
struct Run {
    first: *mut *mut u8,
    count: usize,
}

impl GlobalTable {
    /// The runs and the constants. A reference to the start alone would not reach them.
    unsafe fn parts(table: *mut Self) -> (*mut [Run], *mut [*mut u8]) {
        // SAFETY: the caller passes a whole table.
        unsafe {
            let runs = table.add(1).cast::<Run>();
            let constants = runs.add((*table).runs).cast();
            (
                ptr::slice_from_raw_parts_mut(runs, (*table).runs),
                ptr::slice_from_raw_parts_mut(constants, (*table).constants),
            )
        }
    }
}

/// The tables of a program's modules. Each module's constructor hands its own to a function of yours, which adds it.
///
/// ```
/// use juliair_runtime::{GlobalTable, Globals};
///
/// static GLOBALS: Globals = Globals::new();
///
/// /// The function that `Collector::with_globals` names.
/// unsafe extern "C" fn rt_add_globals(table: *mut GlobalTable) {
///     // SAFETY: compiled code passes its table, and no module is unloaded.
///     unsafe { GLOBALS.add(table) }
/// }
///
/// // SAFETY: every thread is at a safepoint.
/// for slot in unsafe { GLOBALS.slots() }.filter(|slot| !GLOBALS.is_constant(slot.get())) {
///     // Trace `slot.get()`, and `slot.set` its new address if it moves.
/// }
/// ```
#[derive(Debug)]
pub struct Globals {
    newest: AtomicPtr<GlobalTable>,
}

impl Globals {
    /// A list without tables. As a `static` it is ready before any constructor runs.
    pub const fn new() -> Self {
        Self { newest: AtomicPtr::new(END) }
    }

    /// Adds a module's table, unless it is here already. Other threads may be adding or walking meanwhile.
    ///
    /// # Safety
    /// `table` must have [the format](GlobalTable), and be in no other list nor be added by another thread now. Its module
    /// must stay loaded until [`Globals::remove`], or for as long as this list is used.
    pub unsafe fn add(&self, table: *mut GlobalTable) {
        // SAFETY: the table is valid, and no one else sees it until it is linked.
        let older = unsafe {
            if !(*table).older.load(Ordering::Relaxed).is_null() {
                return;
            }
            (*GlobalTable::parts(table).1).sort_unstable();
            &(*table).older
        };
        let mut newest = self.newest.load(Ordering::Relaxed);
        loop {
            older.store(newest, Ordering::Relaxed);
            match self.newest.compare_exchange_weak(newest, table, Ordering::Release, Ordering::Relaxed) {
                Ok(_) => return,
                Err(other) => newest = other,
            }
        }
    }

    /// Takes a table out before its module is unloaded, and says whether it was here. No reference to one of its
    /// constant objects may be left.
    ///
    /// # Safety
    /// Nothing else may be using this list, or one of its iterators.
    pub unsafe fn remove(&self, table: *mut GlobalTable) -> bool {
        let mut link = &self.newest;
        loop {
            let next = link.load(Ordering::Acquire);
            if next == END {
                return false;
            }
            // SAFETY: a table is valid while it is in the list.
            let older = unsafe { &(*next).older };
            if next == table {
                link.store(older.swap(ptr::null_mut(), Ordering::Relaxed), Ordering::Release);
                return true;
            }
            link = older;
        }
    }

    /// The references of the globals that are roots, but for those that are null. None is pinned.
    ///
    /// # Safety
    /// Every thread must stay at a safepoint, or be the caller, for as long as the iterator or a slot is used.
    pub unsafe fn slots(&self) -> GlobalSlots<'_> {
        GlobalSlots { tables: self.tables(), runs: [].iter(), slot: ptr::null_mut(), remaining: 0 }
    }

    /// The address of the fields of each constant object.
    pub fn constants(&self) -> impl Iterator<Item = NonNull<u8>> {
        self.tables().flat_map(|(_, constants)| constants).filter_map(|&object| NonNull::new(object))
    }

    /// Whether a constant object has its fields at this address, by a binary search in each table. Take a word's tag off
    /// first, with [`Representation::object`](crate::Representation::object).
    pub fn is_constant(&self, fields: *const u8) -> bool {
        self.tables().any(|(_, constants)| constants.binary_search(&fields.cast_mut()).is_ok())
    }

    fn tables(&self) -> Tables<'_> {
        Tables { next: self.newest.load(Ordering::Acquire), list: PhantomData }
    }
}

impl Default for Globals {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Debug)]
struct Tables<'a> {
    next: *mut GlobalTable,
    list: PhantomData<&'a Globals>,
}

impl<'a> Iterator for Tables<'a> {
    type Item = (&'a [Run], &'a [*mut u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let table = Some(self.next).filter(|&table| table != END)?;
        // SAFETY: a table is valid while it is in the list, and only its link changes there.
        unsafe {
            self.next = (*table).older.load(Ordering::Acquire);
            let (runs, constants) = GlobalTable::parts(table);
            Some((&*runs, &*constants))
        }
    }
}

/// The iterator of [`Globals::slots`].
#[derive(Clone, Debug)]
pub struct GlobalSlots<'a> {
    tables: Tables<'a>,
    runs: slice::Iter<'a, Run>,
    slot: *mut *mut u8,
    remaining: usize,
}

impl<'a> Iterator for GlobalSlots<'a> {
    type Item = Slot<'a>;

    fn next(&mut self) -> Option<Slot<'a>> {
        loop {
            while self.remaining == 0 {
                match self.runs.next() {
                    Some(run) => (self.slot, self.remaining) = (run.first, run.count),
                    None => self.runs = self.tables.next()?.0.iter(),
                }
            }
            let slot = Slot::unpinned(self.slot);
            (self.slot, self.remaining) = (self.slot.wrapping_add(1), self.remaining - 1);
            if !slot.get().is_null() {
                return Some(slot);
            }
        }
    }
}

impl FusedIterator for GlobalSlots<'_> {}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::*;

    fn slots(globals: &Globals) -> Vec<usize> {
        // SAFETY: each test owns its globals.
        unsafe { globals.slots() }.map(|slot| slot.get().addr()).collect()
    }

    #[test]
    fn tables_in_the_documented_format_come_and_go() {
        let mut variables: [usize; 5] = [800, 0, 808, 1600, 2400];
        let start = variables.as_mut_ptr().expose_provenance();
        let address = |index: usize| start + index * size_of::<usize>();
        let mut first: [usize; 10] = [0, 2, 3, address(0), 3, address(3), 0, 48, 16, 32];
        let mut second: [usize; 5] = [0, 1, 0, address(4), 1];
        let (globals, first, second) = (Globals::new(), first.as_mut_ptr().cast(), second.as_mut_ptr().cast());
        // SAFETY: the tables outlive the list, and so do the variables.
        unsafe { [first, second, first].into_iter().for_each(|table| globals.add(table)) };
        assert_eq!(slots(&globals), [2400, 800, 808]);
        assert_eq!(globals.constants().map(|object| object.addr().get()).collect::<Vec<_>>(), [16, 32, 48]);
        let is_constant = |address| globals.is_constant(ptr::without_provenance(address));
        assert_eq!([16, 24, 32, 48, 800].map(is_constant), [true, false, true, true, false]);

        // SAFETY: as above, and no iterator is left.
        unsafe {
            assert!(globals.remove(first) && !globals.remove(first));
            assert!(slots(&globals) == [2400] && !is_constant(16));
            globals.add(first);
            assert!(globals.remove(second));
        }
        assert_eq!(slots(&globals), [800, 808]);
    }
}
