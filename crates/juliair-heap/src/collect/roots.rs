//! Every root of a heap whose threads are parked.

use std::sync::MutexGuard;

use crate::finalizers::Finalizers;
use crate::heap::Shared;
use crate::modules::Modules;
use crate::object::pointer;
use crate::roots::RootTable;
use crate::{Thread, lock};

pub(super) struct Roots<'a> {
    pub(super) threads: &'a [&'a Thread],
    pub(super) modules: MutexGuard<'a, Modules>,
    table: MutexGuard<'a, RootTable>,
    pub(super) finalizers: MutexGuard<'a, Finalizers>,
}

impl<'a> Roots<'a> {
    /// `threads` must stay at their safepoints until this is dropped.
    pub(super) fn lock(shared: &'a Shared, threads: &'a [&'a Thread]) -> Self {
        Self {
            threads,
            modules: lock(&shared.modules),
            table: lock(&shared.roots),
            finalizers: lock(&shared.finalizers),
        }
    }

    /// The words whose objects must not move. They are roots too.
    pub(super) fn pinned(&self) -> Vec<usize> {
        let mut pinned = Vec::new();
        for thread in self.threads {
            pinned.extend(&thread.pins.borrow().words);
            // SAFETY: the thread is at a safepoint, and whoever set its finder has promised the rest.
            unsafe {
                thread.frames.save().for_each_pinned(|word| pinned.push(word.expose_provenance()));
                if let Some(finder) = thread.root_finder.get() {
                    finder(thread, &mut |word| pinned.push(word.expose_provenance()));
                }
            }
        }
        pinned
    }

    /// Replaces the word in each root by what `update` gives for it.
    #[inline]
    pub(super) fn update(&mut self, mut update: impl FnMut(usize) -> usize) {
        let mut update_slot =
            |slot: juliair_runtime::Slot<'_>| slot.set(pointer(update(slot.get().expose_provenance())));
        // SAFETY: each thread is at a safepoint.
        unsafe {
            for thread in self.threads {
                self.modules.stack_maps.visit(&thread.frames.save(), &mut update_slot);
            }
            self.modules.globals.slots().for_each(update_slot);
        }
        for thread in self.threads {
            thread.handles.borrow_mut().words.iter_mut().for_each(|word| *word = update(*word));
        }
        let RootTable { slab, interned } = &mut *self.table;
        let due = self.finalizers.due.iter_mut().map(|finalizer| &mut finalizer.object);
        slab.words.iter_mut().chain([interned]).chain(due).for_each(|word| *word = update(*word));
    }
}
