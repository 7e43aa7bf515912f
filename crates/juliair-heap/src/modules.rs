//! The tables that the constructors of compiled modules hand over: global roots, and stack maps.
//!
//! A constructor knows of no heap. Inside [`Heap::load`] its tables go to that heap. Otherwise, as when the system's loader
//! runs it before `main`, they go to the oldest heap there is, or wait for the next.

use std::cell::RefCell;
use std::mem;
use std::sync::{Arc, Mutex, Weak};

use juliair_runtime::{GlobalTable, Globals, StackMaps};
use rustc_hash::FxHashSet;

use crate::heap::Shared;
use crate::{Heap, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Table {
    Globals(*mut GlobalTable),
    StackMaps(*const u8),
}

// SAFETY: a table is part of its module, which no thread owns.
unsafe impl Send for Table {}

#[derive(Default)]
pub(crate) struct Modules {
    pub(crate) globals: Globals,
    pub(crate) stack_maps: StackMaps,
    tables: FxHashSet<Table>,
}

impl Modules {
    /// Returns whether it is new. MCJIT runs the constructors of all its modules each time.
    ///
    /// # Safety
    /// `table` must be from a constructor, whose module stays loaded until the table is removed or the heap has gone.
    unsafe fn add(&mut self, table: Table) -> bool {
        let is_new = self.tables.insert(table);
        match table {
            // SAFETY: the caller promises it. The table's first word links it into a list.
            Table::Globals(table) => unsafe {
                assert!(!is_new || *table.cast::<usize>() == 0, "the module belongs to another heap");
                self.globals.add(table);
            },
            // SAFETY: likewise.
            Table::StackMaps(table) => _ = unsafe { self.stack_maps.add(table) },
        }
        is_new
    }
}

struct Loader {
    /// Oldest first.
    heaps: Vec<Weak<Shared>>,
    waiting: Vec<Table>,
}

static LOADER: Mutex<Loader> = Mutex::new(Loader { heaps: Vec::new(), waiting: Vec::new() });

thread_local! {
    static LOADING: RefCell<Option<Tables>> = const { RefCell::new(None) };
}

/// # Safety
/// As for [`Modules::add`].
pub(crate) unsafe fn add(table: Table) {
    let loading = LOADING.with_borrow(|loading| loading.as_ref().map(|loaded| Arc::clone(&loaded.heap.0)));
    let mut loader = lock(&LOADER);
    let Some(heap) = loading.or_else(|| loader.heaps.iter().find_map(Weak::upgrade)) else {
        return loader.waiting.push(table);
    };
    drop(loader);
    // SAFETY: the caller promises it.
    if unsafe { lock(&heap.modules).add(table) } {
        LOADING.with_borrow_mut(|loading| loading.iter_mut().for_each(|loaded| loaded.tables.push(table)));
    }
}

pub(crate) fn offer_to_loader(heap: &Heap) {
    let mut loader = lock(&LOADER);
    loader.heaps.retain(|heap| heap.strong_count() > 0);
    loader.heaps.push(Arc::downgrade(&heap.0));
    for table in mem::take(&mut loader.waiting) {
        // SAFETY: whoever called `add` promised it.
        unsafe { lock(&heap.0.modules).add(table) };
    }
}

/// The modules of one [`Heap::load`], with their JIT. Dropping this makes the heap forget them, so keep it while any of their
/// code runs or any of their constant objects is reachable.
#[derive(Debug)]
#[must_use = "the heap forgets the modules when this is dropped"]
pub struct Loaded<Jit> {
    _tables: Tables,
    /// It owns their memory, and so goes last.
    _jit: Jit,
}

/// A borrowed JIT must then outlive this, and not only its last use.
impl<Jit> Drop for Loaded<Jit> {
    fn drop(&mut self) {}
}

#[derive(Debug)]
struct Tables {
    heap: Heap,
    tables: Vec<Table>,
}

impl Heap {
    /// Gives this heap the global roots and stack maps of the modules whose constructors `constructors` runs, as in
    /// `heap.load(&engine, |engine| engine.run_static_constructors())`. Do so before any of their code runs, and again after
    /// adding a module. An executable needs no such call. A module belongs to one heap for good, as its globals hold that
    /// heap's objects.
    ///
    /// `jit` is what owns the modules' memory, or a reference to it. It cannot go while the heap reads their tables:
    ///
    /// ```compile_fail,E0505
    /// let (heap, engine) = (juliair_heap::HeapConfig::new().start().unwrap(), String::new());
    /// let _loaded = heap.load(&engine, |_| {});
    /// drop(engine);
    /// ```
    pub fn load<Jit>(&self, jit: Jit, constructors: impl FnOnce(&Jit)) -> Loaded<Jit> {
        struct Restore(Option<Tables>);
        impl Drop for Restore {
            fn drop(&mut self) {
                LOADING.replace(self.0.take());
            }
        }
        let _outer = Restore(LOADING.replace(Some(Tables { heap: self.clone(), tables: Vec::new() })));
        constructors(&jit);
        Loaded { _tables: LOADING.take().expect("a nested call restores it"), _jit: jit }
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        let mut modules = lock(&self.heap.0.modules);
        for &table in &self.tables {
            modules.tables.remove(&table);
            match table {
                // SAFETY: the module is still loaded, and the lock keeps collections out.
                Table::Globals(table) => _ = unsafe { modules.globals.remove(table) },
                // SAFETY: likewise.
                Table::StackMaps(table) => unsafe { modules.stack_maps.remove(table) },
            }
        }
    }
}
