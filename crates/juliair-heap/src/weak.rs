//! Weak references and weak tables.
//!
//! Both are made of *ephemerons*: objects with a key that they do not keep alive, and a value that they keep alive only
//! while the key is. A table has buckets of chained ephemerons, and drops the dead ones as it meets them.

use std::hash::BuildHasher;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering;

use juliair_runtime::{Elements, Kind};
use rustc_hash::FxBuildHasher;

use crate::fields::Object;
use crate::identity::mix;
use crate::object::weak::{HASH, KEY, NEXT, VALUE};
use crate::object::{WORD, pointer};
use crate::{Handle, OutOfMemory, Thread, lock};

/// Where a table has the number of its entries, dead or alive, and its buckets.
const COUNT: usize = 0;
const BUCKETS: usize = WORD;
const BUCKET_ARRAY: Kind = Kind::new(0).with_elements(Elements::References);
const FEWEST_BUCKETS: usize = 8;

fn object<'t>(handle: &Handle<'t>) -> Object<'t> {
    Object::of(handle.thread, handle.bits()).expect("it was allocated")
}

fn new_ephemeron<'t>(hash: usize, key: &Handle<'t>, value: &Handle<'_>) -> Result<Handle<'t>, OutOfMemory> {
    let handle = key.thread.allocate_any(Kind::WEAK, 0)?;
    for (offset, word) in [(HASH, hash | 1), (KEY, key.bits()), (VALUE, value.bits_for(key.thread))] {
        object(&handle).at(offset).store(word, Ordering::Relaxed);
    }
    Ok(handle)
}

/// A reference that does not keep its target alive. It is an object itself, which any field can hold.
///
/// It is cleared when its target is freed, and so only after the target's finalizers have run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weak<'t>(Handle<'t>);

impl<'t> Weak<'t> {
    /// # Errors
    /// If the heap is full.
    pub fn new(target: &Handle<'t>) -> Result<Self, OutOfMemory> {
        new_ephemeron(0, target, &target.thread.null()).map(Self)
    }

    /// The weak reference that `handle` is, if it is one.
    pub fn from_handle(handle: Handle<'t>) -> Option<Self> {
        handle.is(Kind::WEAK).then_some(Self(handle))
    }

    /// The weak reference itself, as a value.
    pub fn handle(&self) -> &Handle<'t> {
        &self.0
    }

    /// Its target, unless that has been freed. An immediate never is.
    pub fn get(&self) -> Option<Handle<'t>> {
        let weak = object(&self.0);
        (weak.load(HASH) != 0).then(|| Handle::new(self.0.thread, weak.load(KEY)))
    }
}

/// A map from identities to values, in which an entry lasts only while something else keeps its key alive. A value that
/// refers to its own key does not. It is an object itself, and threads may share it.
///
/// Its methods panic on a value of another heap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WeakTable<'t>(Handle<'t>);

impl<'t> WeakTable<'t> {
    /// # Errors
    /// If the heap is full.
    pub fn new(thread: &'t Thread) -> Result<Self, OutOfMemory> {
        let buckets = thread.allocate_array(BUCKET_ARRAY, FEWEST_BUCKETS)?;
        let table = thread.allocate_any(Kind::WEAK_TABLE, 0)?;
        object(&table).store(BUCKETS, buckets.bits());
        Ok(Self(table))
    }

    /// The table that `handle` is, if it is one.
    pub fn from_handle(handle: Handle<'t>) -> Option<Self> {
        handle.is(Kind::WEAK_TABLE).then_some(Self(handle))
    }

    /// The table itself, as a value.
    pub fn handle(&self) -> &Handle<'t> {
        &self.0
    }

    /// The value for `key`.
    pub fn get(&self, key: &Handle<'_>) -> Option<Handle<'t>> {
        let (hash, key) = (key.identity_hash(), key.bits_for(self.0.thread));
        let table = self.lock();
        table.find(hash, |other| other == key).map(|entry| Handle::new(self.0.thread, entry.load(VALUE)))
    }

    /// Sets the value for `key`.
    ///
    /// # Errors
    /// If the heap is full. The table is then as it was.
    pub fn insert(&self, key: &Handle<'_>, value: &Handle<'_>) -> Result<(), OutOfMemory> {
        let (thread, hash) = (self.0.thread, key.identity_hash());
        let is_key = |other| other == key.bits_for(thread);
        let mut table = self.lock();
        if table.find(hash, is_key).is_none() {
            drop(table);
            let entry = new_ephemeron(hash, &Handle::new(thread, key.bits_for(thread)), value)?;
            table = self.lock_with_room()?;
            if table.find(hash, is_key).is_none() {
                table.link(object(&entry), entry.bits());
            }
        }
        table.find(hash, is_key).expect("it is there by now").store(VALUE, value.bits_for(thread));
        Ok(())
    }

    /// Takes out the entry for `key`, and returns its value.
    pub fn remove(&self, key: &Handle<'_>) -> Option<Handle<'t>> {
        let (hash, key) = (key.identity_hash(), key.bits_for(self.0.thread));
        let table = self.lock();
        let entry = table.find(hash, |other| other == key)?;
        let [_, _, value] = [HASH, KEY, VALUE].map(|offset| entry.at(offset).swap(0, Ordering::Relaxed));
        Some(Handle::new(self.0.thread, value))
    }

    /// Each key with its value, in no order. A key that is unreachable stays until a collection finds that out.
    pub fn entries(&self) -> Vec<(Handle<'t>, Handle<'t>)> {
        let (table, handle) = (self.lock(), |word| Handle::new(self.0.thread, word));
        table.live_entries().map(|(entry, _)| (handle(entry.load(KEY)), handle(entry.load(VALUE)))).collect()
    }

    fn lock(&self) -> Locked<'t> {
        let thread = self.0.thread;
        Locked { _guard: lock(&thread.shared().weak_tables), thread, table: object(&self.0) }
    }

    /// Makes sure that there are more buckets than entries. That allocates, for which it must let go of the lock.
    fn lock_with_room(&self) -> Result<Locked<'t>, OutOfMemory> {
        loop {
            let table = self.lock();
            if table.table.load(COUNT) < table.buckets().load(0) {
                return Ok(table);
            }
            let wanted = (2 * table.live_entries().count()).next_power_of_two().max(FEWEST_BUCKETS);
            drop(table);
            let buckets = self.0.thread.allocate_array(BUCKET_ARRAY, wanted)?;
            let table = self.lock();
            let entries: Vec<_> = table.live_entries().collect();
            table.table.store(BUCKETS, buckets.bits());
            table.table.at(COUNT).store(0, Ordering::Relaxed);
            entries.into_iter().for_each(|(entry, word)| table.link(entry, word));
        }
    }
}

/// A table that no other thread is using. There must be no safepoint until this is dropped.
struct Locked<'t> {
    _guard: MutexGuard<'t, ()>,
    thread: &'t Thread,
    table: Object<'t>,
}

impl<'t> Locked<'t> {
    fn buckets(&self) -> Object<'t> {
        Object::of(self.thread, self.table.load(BUCKETS)).expect("a table has buckets")
    }

    /// The array and the offset of the bucket for `hash`, whose lowest bit says nothing.
    fn bucket(&self, hash: usize) -> (Object<'t>, usize) {
        let buckets = self.buckets();
        (buckets, (1 + (hash >> 1 & (buckets.load(0) - 1))) * WORD)
    }

    fn find(&self, hash: usize, is_key: impl Fn(usize) -> bool) -> Option<Object<'t>> {
        let (mut holder, mut offset) = self.bucket(hash);
        loop {
            let entry = Object::of(self.thread, holder.load(offset))?;
            if entry.load(HASH) == 0 {
                holder.store(offset, entry.load(NEXT));
                self.table.at(COUNT).fetch_sub(1, Ordering::Relaxed);
            } else if entry.load(HASH) == hash | 1 && is_key(entry.load(KEY)) {
                return Some(entry);
            } else {
                (holder, offset) = (entry, NEXT);
            }
        }
    }

    fn link(&self, entry: Object<'t>, word: usize) {
        let (buckets, offset) = self.bucket(entry.load(HASH));
        entry.store(NEXT, buckets.load(offset));
        buckets.store(offset, word);
        self.table.at(COUNT).fetch_add(1, Ordering::Relaxed);
    }

    /// Each with the word that it is.
    fn live_entries(&self) -> impl Iterator<Item = (Object<'t>, usize)> {
        let (buckets, entry) = (self.buckets(), |word| Some((Object::of(self.thread, word)?, word)));
        let chain =
            move |index| std::iter::successors(entry(buckets.load(index * WORD)), move |it| entry(it.0.load(NEXT)));
        (1..=buckets.load(0)).flat_map(chain).filter(|(entry, _)| entry.load(HASH) != 0)
    }
}

impl Thread {
    /// The one array of this kind with these bytes that this method has made and that is still alive, or else a new one. So
    /// equal strings can be compared as words. Do not write to its elements.
    ///
    /// # Errors
    /// If the heap is full.
    ///
    /// # Panics
    /// As [`Thread::allocate_bytes`].
    pub fn intern(&self, kind: Kind, bytes: &[u8]) -> Result<Handle<'_>, OutOfMemory> {
        let (table, hash) = (self.interned()?, mix(FxBuildHasher.hash_one((kind.tag(), bytes)) as usize));
        let (words, word_tag) = (self.geometry.representation, self.geometry.word_tag_of(kind));
        let is_equal = |word| {
            words.word_tag(pointer(word)) == word_tag
                && Object::of(self, word).is_some_and(|other| other.kind() == kind && other.has_bytes(bytes))
        };
        let known = |table: &Locked<'_>| table.find(hash, is_equal).map(|entry| Handle::new(self, entry.load(KEY)));
        if let Some(known) = known(&table.lock()) {
            return Ok(known);
        }
        let new = self.allocate_bytes(kind, bytes)?;
        let entry = new_ephemeron(hash, &new, &self.null())?;
        let table = table.lock_with_room()?;
        Ok(known(&table).unwrap_or_else(|| {
            table.link(object(&entry), entry.bits());
            new
        }))
    }

    fn interned(&self) -> Result<WeakTable<'_>, OutOfMemory> {
        let roots = &self.shared().roots;
        if lock(roots).interned == 0 {
            let table = WeakTable::new(self)?;
            let mut roots = lock(roots);
            if roots.interned == 0 {
                roots.interned = table.0.bits();
            }
        }
        Ok(WeakTable(Handle::new(self, lock(roots).interned)))
    }
}
