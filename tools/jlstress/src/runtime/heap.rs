//! A collector that frees all that it may, poisons it, and never reuses it.

use std::cell::Cell;

use juliair_core::dialect::{self, Behaviour, Dialect, WriteBarrier};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Layout, NODE, TAGGED_LAYOUTS, Word, tagged_layouts};
use super::node;
use crate::dice::Dice;

const WORD: usize = 8;
const ARENA_WORDS: usize = 1 << 27;
/// Of a larger object only so much is soiled and poisoned, since programs hardly touch the rest.
const WATCHED_WORDS: usize = 512;
const POISON: u64 = 0xdddd_dddd_dddd_dddd;
/// What an object holds until it is initialised, if not the address of a freed one.
const JUNK: u64 = 0xcccc_cccc_cccc_cccc;

// The collector's bits in a tag word, as Julia's write barriers read them.
const GC_BITS: u64 = 15;
const AGE: u64 = 3;
const YOUNG: u64 = 0;
const REMEMBERED: u64 = 1;
const OLD: u64 = 3;

/// The bits of an image's object, which the collector scans only once a barrier has queued it.
#[derive(Clone, Copy)]
struct ImageBits {
    unscanned: u64,
    scanned: u64,
}

impl ImageBits {
    /// None if the dialect's barriers know nothing of images.
    fn of(dialect: Dialect) -> Option<Self> {
        if dialect.has(Behaviour::BARRIER_COMPARES_LEVELS) {
            return Some(Self { unscanned: 12, scanned: 8 });
        }
        dialect.has(Behaviour::BARRIER_REMEMBERS_IMAGE_OBJECTS).then_some(Self { unscanned: 4, scanned: 12 })
    }
}

/// What compiled code knows of an object's header.
#[derive(Clone, Copy)]
pub struct Headers {
    image: Option<ImageBits>,
    /// Without one, the heap keeps each tag aside.
    has_tag: bool,
    /// The bits of a tag that say an object is old, if compiled code allows for them.
    old: u64,
    /// The collector's other bits. It sets them in each survivor.
    spare: u64,
}

impl Headers {
    pub const PLAIN: Self = Self { image: None, has_tag: true, old: OLD, spare: 0 };

    pub fn of_julia(dialect: Dialect) -> Self {
        Self { image: ImageBits::of(dialect), ..Self::PLAIN }
    }

    pub fn of_custom(collector: &dialect::Collector) -> Self {
        let old = if matches!(collector.barrier(), WriteBarrier::Generational(_)) { OLD } else { 0 };
        let spare = ((1 << collector.collector_bits()) - 1) & !old;
        Self { image: None, has_tag: collector.header_words() > 0, old, spare }
    }
}

/// What happens at each safepoint.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Collector {
    /// Frees nothing.
    Off,
    /// Traces the whole heap.
    Full,
    /// Traces young objects only, from the roots and from the old objects that barriers queued. Survivors are old.
    Generational,
    /// The same, but a survivor may stay young for a while.
    Aging,
}

pub type Address = u64;

/// What a program did wrong.
pub type Fault = String;

#[derive(Default)]
struct Traced {
    set: FxHashSet<Address>,
    order: Vec<Address>,
}

pub struct Heap {
    /// Compiled code reads and writes these words too.
    arena: Box<[Cell<u64>]>,
    /// The tag of each object that has no header, at the index of its first word.
    tags: Box<[Cell<u64>]>,
    used: usize,
    /// The size in words of each object that is allocated, and of each that was freed.
    live: FxHashMap<Address, usize>,
    freed: FxHashMap<Address, usize>,
    remembered: Vec<Address>,
    collector: Collector,
    dice: Dice,
    headers: Headers,
    pub node_type: Address,
    pub cell_type: Address,
    /// In the order of [`tagged_layouts`].
    pub record_types: [Address; TAGGED_LAYOUTS],
    /// An object that is dead from the start.
    pub stale: Address,
    /// A node that is old from the start, and always a root. It lies in an image, if the dialect has them.
    pub permanent: Address,
}

impl Heap {
    pub fn new() -> Self {
        // SAFETY: zero is a valid `u64`. Pages that are never touched then cost nothing.
        let zeros = || unsafe { Box::from_raw(Box::into_raw(vec![0u64; ARENA_WORDS].into_boxed_slice()) as *mut _) };
        let mut heap = Self {
            arena: zeros(),
            tags: zeros(),
            used: 0,
            live: FxHashMap::default(),
            freed: FxHashMap::default(),
            remembered: Vec::new(),
            collector: Collector::Off,
            dice: Dice::new(0),
            headers: Headers::PLAIN,
            node_type: 0,
            cell_type: 0,
            record_types: [0; TAGGED_LAYOUTS],
            stale: 0,
            permanent: 0,
        };
        heap.reset(Collector::Off, Headers::PLAIN, Dice::new(0));
        heap
    }

    /// Empties the heap. The types and the permanent node keep their addresses.
    pub fn reset(&mut self, collector: Collector, headers: Headers, dice: Dice) {
        (self.used, self.collector, self.headers, self.dice) = (0, collector, headers, dice);
        self.live.clear();
        self.freed.clear();
        self.remembered.clear();
        [self.node_type, self.cell_type, self.permanent] =
            [0, 0, node::BYTES].map(|bytes| self.allocate(bytes).expect("the arena is empty"));
        self.initialise_node(self.permanent, [self.permanent; 3], 1);
        self.record_types = std::array::from_fn(|_| self.allocate(0).expect("the arena is empty"));
        for ty in [self.node_type, self.cell_type].into_iter().chain(self.record_types) {
            self.set_tag(ty, self.cell_type | headers.old);
        }
        self.stale = self.allocate(node::BYTES).expect("the arena is empty");
        self.free(vec![self.stale]);
        self.set_tag(self.permanent, self.node_type | headers.old | headers.image.map_or(0, |bits| bits.unscanned));
    }

    fn base(&self) -> Address {
        self.arena.as_ptr().expose_provenance() as Address
    }

    fn word(&self, object: Address, offset: usize) -> &Cell<u64> {
        &self.arena[((object - self.base()) as usize + offset) / WORD]
    }

    fn header(&self, object: Address) -> &Cell<u64> {
        if self.headers.has_tag {
            self.word(object - WORD as Address, 0)
        } else {
            &self.tags[(object - self.base()) as usize / WORD]
        }
    }

    pub fn read(&self, address: Address) -> u64 {
        self.word(address, 0).get()
    }

    pub fn write(&self, address: Address, word: u64) {
        self.word(address, 0).set(word);
    }

    pub fn collects(&self) -> bool {
        self.collector != Collector::Off
    }

    pub fn is_type(&self, word: u64) -> bool {
        word == self.cell_type || self.layout(word).is_some()
    }

    fn dirt(&mut self) -> u64 {
        if self.freed.is_empty() || self.dice.one_in(2) { JUNK & !GC_BITS } else { self.stale }
    }

    /// Memory for cells, aligned to a word and no more. It holds dirt unless it `is_zeroed`.
    pub fn reserve(&mut self, bytes: usize, is_zeroed: bool) -> Result<Address, Fault> {
        let (start, words) = (self.used + self.dice.below(2), bytes.div_ceil(WORD));
        self.used = start.saturating_add(words);
        let content = if is_zeroed { 0 } else { self.dirt() };
        let memory = self.arena.get(start..self.used).ok_or("the heap is exhausted")?;
        memory.iter().take(WATCHED_WORDS).for_each(|word| word.set(content));
        Ok(self.base() + (start * WORD) as Address)
    }

    /// Takes note of an object in reserved memory.
    pub fn adopt(&mut self, object: Address, bytes: usize) {
        self.live.insert(object, bytes.div_ceil(WORD));
    }

    /// The address and content of each field of `object` that holds a reference.
    pub fn fields_of(&self, object: Address) -> impl Iterator<Item = (Address, Address)> {
        let indices = self.layout(self.tag(object)).into_iter().flat_map(Layout::references);
        indices.map(move |index| object + (WORD * index) as Address).map(|field| (field, self.read(field)))
    }

    /// The same for all live objects.
    pub fn fields(&self) -> impl Iterator<Item = (Address, Address)> {
        self.live.keys().flat_map(|&object| self.fields_of(object))
    }

    /// A new object, aligned to 16 bytes, whose tag and contents are dirt.
    pub fn allocate(&mut self, bytes: usize) -> Result<Address, Fault> {
        let object = (self.base() + ((self.used + 1) * WORD) as Address).next_multiple_of(16);
        let (start, words) = ((object - self.base()) as usize / WORD, bytes.div_ceil(WORD));
        self.used = start.saturating_add(words);
        if self.used > self.arena.len() {
            return Err("the heap is exhausted".to_owned());
        }
        let dirt = self.dirt();
        self.extent(object, words).for_each(|word| word.set(dirt));
        self.live.insert(object, words);
        Ok(object)
    }

    pub fn set_tag(&self, object: Address, ty: Address) {
        self.header(object).set(ty);
    }

    pub fn initialise_node(&self, object: Address, children: [Address; 3], number: u64) {
        self.set_tag(object, self.node_type);
        node::FIELDS.into_iter().zip(children).for_each(|(field, child)| self.word(object, field).set(child));
        node::NUMBERS.into_iter().for_each(|offset| self.word(object, offset).set(number * 64 + offset as u64));
        self.word(object, node::OWN_ADDRESS).set(object);
    }

    /// Fills a record, taking its references from `children`.
    pub fn initialise_record(&self, object: Address, ty: Address, children: &[Address], number: u64) {
        self.set_tag(object, ty);
        let Some(layout) = self.layout(ty) else { return };
        (0..layout.words.len()).for_each(|index| self.word(object, WORD * index).set(number * 64 + index as u64));
        layout.references().zip(children).for_each(|(index, &child)| self.word(object, WORD * index).set(child));
    }

    /// None for cells, which hold no references.
    pub fn layout(&self, ty: Address) -> Option<&'static Layout> {
        if ty == self.node_type {
            return Some(&NODE);
        }
        tagged_layouts().nth(self.record_types.iter().position(|&other| other == ty)?)
    }

    pub fn initialise_memory(&self, memory: Address, ty: Address) {
        self.set_tag(memory, ty);
        self.word(memory, node::MEMORY_DATA).set(memory + node::MEMORY_HEADER as Address);
    }

    pub fn tag(&self, object: Address) -> Address {
        self.header(object).get() & !GC_BITS
    }

    fn age(&self, object: Address) -> u64 {
        self.header(object).get() & AGE
    }

    fn set_age(&self, object: Address, age: u64) {
        self.header(object).set(self.header(object).get() & !AGE | age);
    }

    /// Whether `object` lies in an image, and no barrier has queued it.
    pub fn is_unscanned(&self, object: Address) -> bool {
        let has_bits = |bits: ImageBits| self.header(object).get() & GC_BITS & !AGE == bits.unscanned;
        object == self.permanent && self.headers.image.is_some_and(has_bits)
    }

    /// Fails unless `object` is alive, saying that `holder` refers to it.
    pub fn expect_live(&self, object: Address, holder: &str) -> Result<(), Fault> {
        let what = match object {
            _ if self.live.contains_key(&object) => return Ok(()),
            _ if self.freed.contains_key(&object) => "an object that was freed",
            POISON => "a value read from a freed object",
            _ if object == JUNK & !GC_BITS => "memory that was never initialised",
            _ => "something that is not an object",
        };
        Err(format!("{holder} is {what}"))
    }

    /// What the fields of `object` hold, other than null.
    fn children(&self, object: Address) -> impl Iterator<Item = Address> {
        self.fields_of(object).map(|(_, child)| child).filter(|&child| child != 0)
    }

    fn check_contents(&self, object: Address) -> Result<(), Fault> {
        if !self.is_type(self.tag(object)) {
            return Err("a reachable object has no type tag".to_owned());
        }
        self.children(object).try_for_each(|child| self.expect_live(child, "a field of a reachable object"))
    }

    /// The numbers in an object and in its children, or a cell's first.
    pub fn numbers(&self, object: Address) -> Result<Vec<u64>, Fault> {
        self.expect_live(object, "an argument")?;
        self.check_contents(object)?;
        let Some(layout) = self.layout(self.tag(object)) else { return Ok(vec![self.word(object, 0).get()]) };
        let own = layout.indices(Word::Number).into_iter().map(|index| self.word(object, WORD * index).get());
        let theirs = self.children(object).flat_map(|node| node::NUMBERS.map(|offset| self.word(node, offset).get()));
        Ok(own.chain(theirs).collect())
    }

    /// The slow path of a write barrier.
    pub fn remember(&mut self, parent: Address) -> Result<(), Fault> {
        self.expect_live(parent, "a barrier's parent")?;
        if let Some(bits) = self.headers.image.filter(|_| parent == self.permanent) {
            self.set_tag(parent, self.node_type | bits.scanned);
        }
        self.set_age(parent, REMEMBERED);
        self.remembered.push(parent);
        Ok(())
    }

    /// The objects that `pending` leads to, in the order found, going only through those that `is_traced` accepts.
    fn trace(&self, mut pending: Vec<Address>, is_traced: impl Fn(Address) -> bool) -> Result<Traced, Fault> {
        let mut traced = Traced::default();
        while let Some(object) = pending.pop() {
            if is_traced(object) && traced.set.insert(object) {
                self.check_contents(object)?;
                pending.extend(self.children(object));
                traced.order.push(object);
            }
        }
        Ok(traced)
    }

    pub fn collect(&mut self, mut roots: Vec<Address>) -> Result<(), Fault> {
        if !self.collects() {
            return Ok(());
        }
        roots.iter().try_for_each(|&root| self.expect_live(root, "a root"))?;
        if self.is_unscanned(self.permanent) && self.children(self.permanent).any(|child| child != self.permanent) {
            return Err("an object of the image refers to the heap, and no barrier queued it".to_owned());
        }
        roots.push(self.permanent);
        let reachable = self.trace(roots.clone(), |_| true)?;
        if self.collector != Collector::Full {
            roots.extend(self.remembered.iter().filter(|parent| reachable.set.contains(parent)));
            let kept = self.trace(roots, |object| self.age(object) != OLD)?;
            if reachable.order.iter().any(|object| self.age(*object) == YOUNG && !kept.set.contains(object)) {
                return Err("a young object is reachable only through an old one that no barrier queued".to_owned());
            }
            self.promote(kept.order);
        }
        for &object in &reachable.order {
            self.header(object).set(self.header(object).get() | self.headers.spare);
        }
        // The types and the permanent node come before the stale object.
        let is_dead = |object: &Address| *object > self.stale && !reachable.set.contains(object);
        self.free(self.live.keys().copied().filter(is_dead).collect());
        Ok(())
    }

    /// Copies each live object that is not `pinned` to a new place, and frees the old one. Returns where each has gone.
    pub fn evacuate(&mut self, pinned: FxHashSet<Address>) -> Result<FxHashMap<Address, Address>, Fault> {
        let mut old: Vec<_> =
            self.live.keys().copied().filter(|object| *object > self.stale && !pinned.contains(object)).collect();
        old.sort_unstable();
        let mut moved = FxHashMap::default();
        for &object in &old {
            let words = self.live[&object];
            let copy = self.allocate(words * WORD)?;
            self.header(copy).set(self.header(object).get());
            (0..words).for_each(|index| self.word(copy, index * WORD).set(self.word(object, index * WORD).get()));
            moved.insert(object, copy);
        }
        self.free(old);
        let forward = |object| moved.get(&object).copied().unwrap_or(object);
        self.fields().for_each(|(field, child)| self.word(field, 0).set(forward(child)));
        self.remembered.iter_mut().for_each(|parent| *parent = forward(*parent));
        Ok(moved)
    }

    fn free(&mut self, objects: Vec<Address>) {
        for object in objects {
            let words = self.live.remove(&object).expect("only a live object is freed");
            self.extent(object, words).for_each(|word| word.set(POISON));
            self.freed.insert(object, words);
        }
    }

    /// Ages the objects that a young collection traced. Old ones with young children stay remembered.
    fn promote(&mut self, mut traced: Vec<Address>) {
        for &object in &traced {
            if self.age(object) != YOUNG || self.collector == Collector::Generational || self.dice.one_in(3) {
                self.set_age(object, OLD);
            }
        }
        traced.retain(|&parent| self.age(parent) == OLD && self.children(parent).any(|child| self.age(child) == YOUNG));
        traced.iter().for_each(|&parent| self.set_age(parent, REMEMBERED));
        self.remembered = traced;
    }

    fn extent(&self, object: Address, words: usize) -> impl Iterator<Item = &Cell<u64>> {
        let fields = (0..words.min(WATCHED_WORDS)).map(move |index| self.word(object, index * WORD));
        [self.header(object)].into_iter().chain(fields)
    }

    /// Fails if a freed object was written to.
    pub fn check_poison(&self) -> Result<(), Fault> {
        let mut words = self.freed.iter().flat_map(|(&object, &words)| self.extent(object, words));
        if words.all(|word| word.get() == POISON) { Ok(()) } else { Err("a freed object was written to".to_owned()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap(collector: Collector) -> Heap {
        let mut heap = Heap::new();
        heap.reset(collector, Headers::PLAIN, Dice::new(0));
        heap
    }

    fn leaf(heap: &mut Heap) -> Address {
        let object = heap.allocate(node::BYTES).unwrap();
        heap.initialise_node(object, [object; 3], 7);
        object
    }

    #[test]
    fn an_unrooted_object_is_poisoned_and_a_write_to_it_shows() {
        let mut heap = heap(Collector::Full);
        let [parent, child, lost] = [(); 3].map(|()| leaf(&mut heap));
        heap.word(parent, 0).set(child);
        heap.collect(vec![parent]).unwrap();
        assert_eq!(heap.expect_live(child, "it"), Ok(()));
        assert_eq!(heap.word(lost, node::NUMBERS[0]).get(), POISON);
        assert_eq!(heap.collect(vec![lost]).unwrap_err(), "a root is an object that was freed");
        assert_eq!(heap.check_poison(), Ok(()));
        heap.word(lost, 0).set(0);
        assert!(heap.check_poison().is_err());
    }

    #[test]
    fn a_young_child_of_an_old_parent_needs_a_barrier() {
        for has_barrier in [true, false] {
            let mut heap = heap(Collector::Generational);
            let parent = leaf(&mut heap);
            heap.collect(vec![parent]).unwrap();
            let child = leaf(&mut heap);
            heap.word(parent, 0).set(child);
            if has_barrier {
                heap.remember(parent).unwrap();
            }
            assert_eq!(heap.collect(vec![parent]).is_ok(), has_barrier);
        }
    }

    #[test]
    fn even_an_old_child_of_an_image_s_object_needs_a_barrier() {
        let mut heap = Heap::new();
        heap.reset(Collector::Generational, Headers::of_julia(Dialect::new("1.15".parse().unwrap())), Dice::new(0));
        let child = leaf(&mut heap);
        heap.collect(vec![child]).unwrap();
        heap.word(heap.permanent, 0).set(child);
        assert!(heap.collect(Vec::new()).unwrap_err().contains("image"));
        heap.remember(heap.permanent).unwrap();
        assert_eq!(heap.collect(Vec::new()), Ok(()));
    }

    #[test]
    fn a_field_that_was_never_initialised_shows_as_junk_or_as_a_freed_object() {
        let mut heap = heap(Collector::Full);
        let faults: Vec<_> = (0..16).map(|_| scan_new_node(&mut heap)).collect();
        for dirt in ["never initialised", "an object that was freed"] {
            assert!(faults.iter().any(|fault| fault.contains(dirt)), "{faults:?}");
        }
    }

    fn scan_new_node(heap: &mut Heap) -> Fault {
        let object = heap.allocate(node::BYTES).unwrap();
        heap.set_tag(object, heap.node_type);
        heap.collect(vec![object]).unwrap_err()
    }
}
