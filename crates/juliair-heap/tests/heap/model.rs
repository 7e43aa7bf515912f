//! Random operations on a heap and on a model of it in plain Rust, which must stay alike.

use std::collections::{BTreeMap, BTreeSet};

use juliair_heap::{Elements, Handle, HeapConfig, Kind, Pinned, Representation, Thread, Weak, WeakTable};

use crate::REPRESENTATIONS;

const REGISTERS: usize = 12;

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Value {
    Null,
    Integer(isize),
    /// An index into [`World::objects`], which the real object has in its first plain word.
    Object(usize),
}

struct Object {
    kind: Kind,
    /// Its fixed references, and then the first and the last element if those are references.
    fields: Vec<Value>,
    bytes: Vec<u8>,
    hash: Option<usize>,
}

struct World<'t> {
    thread: &'t Thread,
    words: Representation,
    dice: Dice,
    objects: Vec<Object>,
    registers: Vec<(Value, Handle<'t>)>,
    pins: Vec<(usize, Handle<'t>, Pinned<'t>)>,
    weaks: Vec<(usize, Weak<'t>)>,
    table: WeakTable<'t>,
    entries: BTreeMap<usize, Value>,
}

fn field<'t>(object: &Handle<'t>, kind: Kind, index: usize) -> Handle<'t> {
    match index.checked_sub(kind.references()) {
        None => object.reference(index),
        Some(end) => object.element(end * (object.length() - 1)),
    }
}

impl<'t> World<'t> {
    fn register(&mut self) -> (Value, Handle<'t>) {
        self.registers[self.dice.below(REGISTERS)].clone()
    }

    fn set_register(&mut self, value: Value, handle: Handle<'t>) {
        self.registers[self.dice.below(REGISTERS)] = (value, handle);
    }

    fn allocate(&mut self) {
        let (dice, id) = (&mut self.dice, self.objects.len());
        let tags: Vec<_> = self.words.object_tags().iter().collect();
        let words = [1, 1, 2, 20, 130][dice.below(5)];
        let mut kind = Kind::new(id as u32 % 2000).with_words(words).with_references([0, 1, 2, 3, 260][dice.below(5)]);
        kind = kind.with_word_tag(tags[dice.below(tags.len())]);
        // Past the largest cell of a block, and of the nursery.
        let length = if dice.below(20) == 0 { [2100, 33_000, 270_000][dice.below(3)] } else { 2 + dice.below(40) };
        let (mut count, mut bytes) = (kind.references(), Vec::new());
        let handle = match dice.below(3) {
            0 => self.thread.allocate(kind),
            1 => {
                (kind, count) = (kind.with_elements(Elements::References), count + 2);
                self.thread.allocate_array(kind, length.min(33_000))
            }
            _ => {
                (kind, bytes) = (kind.with_elements(Elements::Bytes), (0..length).map(|at| (at + id) as u8).collect());
                self.thread.allocate_bytes(kind, &bytes)
            }
        };
        let handle = handle.unwrap();
        handle.set_word(0, id);
        self.objects.push(Object { kind, fields: vec![Value::Null; count], bytes, hash: None });
        self.set_register(Value::Object(id), handle);
    }

    fn step(&mut self) {
        let ((value, handle), choice) = (self.register(), self.dice.below(100));
        let Value::Object(id) = value else { return self.allocate() };
        let (kind, count) = (self.objects[id].kind, self.objects[id].fields.len());
        match choice {
            0..25 => self.allocate(),
            25..55 if count > 0 => {
                let (index, (child, child_handle)) = (count - 1 - self.dice.below(count.min(4)), self.register());
                self.objects[id].fields[index] = child;
                match index.checked_sub(kind.references()) {
                    None => handle.set_reference(index, &child_handle),
                    Some(end) => handle.set_element(end * (handle.length() - 1), &child_handle),
                }
            }
            55..70 if count > 0 => {
                let index = count - 1 - self.dice.below(count.min(4));
                self.set_register(self.objects[id].fields[index], field(&handle, kind, index));
            }
            70..74 => assert_eq!(*self.objects[id].hash.get_or_insert(handle.identity_hash()), handle.identity_hash()),
            74..76 => self.pins.push((id, handle.clone(), handle.pin())),
            76..79 if !self.pins.is_empty() => drop(self.pins.swap_remove(self.dice.below(self.pins.len()))),
            79..82 => self.weaks.push((id, Weak::new(&handle).unwrap())),
            82..87 => {
                let (value, value_handle) = self.register();
                self.table.insert(&handle, &value_handle).unwrap();
                self.entries.insert(id, value);
            }
            87 => assert_eq!(self.table.remove(&handle).is_some(), self.entries.remove(&id).is_some()),
            // Its bits may look like an address in the heap.
            88..92 if self.words.integer_tag().is_some() => {
                let number =
                    handle.pin().fields().addr().cast_signed() >> [0, 1, 3, 4][self.dice.below(4)] & (isize::MAX >> 18);
                self.set_register(Value::Integer(number), self.thread.integer(number));
            }
            92..96 => {
                self.thread.collect_young();
                self.compare(false);
            }
            96 => {
                self.thread.collect();
                self.compare(true);
            }
            _ => {}
        }
    }

    /// `is_exact` after a full collection, which must have freed all that is unreachable.
    fn compare(&mut self, is_exact: bool) {
        let mut pending = self.registers.clone();
        for (id, handle, pinned) in &self.pins {
            assert_eq!(self.words.object(handle.to_raw()).unwrap().as_ptr(), pinned.fields());
            pending.push((Value::Object(*id), handle.clone()));
        }
        let mut reached = BTreeMap::new();
        while let Some((value, handle)) = pending.pop() {
            match value {
                Value::Null => assert!(handle.is_null()),
                Value::Integer(number) => assert_eq!(handle.as_integer(), Some(number)),
                Value::Object(id) if reached.contains_key(&id) => assert_eq!(reached[&id], handle),
                Value::Object(id) => {
                    let Object { kind, fields, bytes, hash } = &self.objects[id];
                    assert_eq!(
                        (handle.kind(), Some(handle.word_tag()), handle.word(0)),
                        (Some(*kind), kind.word_tag(), id)
                    );
                    assert!(bytes.is_empty() || handle.to_bytes() == *bytes);
                    assert!(hash.is_none_or(|hash| hash == handle.identity_hash()));
                    let last = fields.len().saturating_sub(5)..fields.len();
                    pending.extend(last.map(|index| (fields[index], field(&handle, *kind, index))));
                    pending.extend(self.entries.get(&id).map(|&value| (value, self.table.get(&handle).unwrap())));
                    reached.insert(id, handle);
                }
            }
        }
        for (id, weak) in &self.weaks {
            assert!(weak.get().as_ref() == reached.get(id) || !is_exact && !reached.contains_key(id));
        }
        if is_exact {
            self.weaks.retain(|weak| reached.contains_key(&weak.0));
            self.entries.retain(|id, _| reached.contains_key(id));
            let keys: BTreeSet<_> = self.table.entries().iter().map(|(key, _)| key.word(0)).collect();
            assert!(keys.iter().eq(self.entries.keys()));
        }
    }
}

fn run(seed: u64, words: Representation, stress: u32, steps: usize) {
    let heap = HeapConfig::new().with_representation(words).with_stress(stress).start().unwrap();
    heap.attach(|thread| {
        let mut world = World {
            thread,
            words,
            dice: Dice(seed),
            objects: Vec::new(),
            registers: vec![(Value::Null, thread.null()); REGISTERS],
            pins: Vec::new(),
            weaks: Vec::new(),
            table: WeakTable::new(thread).unwrap(),
            entries: BTreeMap::new(),
        };
        (0..steps).for_each(|_| world.step());
        thread.collect();
        world.compare(true);
    });
    assert!(heap.statistics().major_collections > 2 && heap.statistics().copied_bytes > 0);
}

/// `JULIAIR_HEAP_SEEDS` asks for more of them.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("JULIAIR_HEAP_SEEDS").map_or(3, |count| count.parse().unwrap())
}

fn representations() -> impl Iterator<Item = Representation> {
    REPRESENTATIONS.into_iter().filter(|words| usize::BITS == 64 || !words.has_floats())
}

#[test]
fn the_heap_follows_its_model() {
    seeds().for_each(|seed| representations().for_each(|words| run(seed, words, 0, 4000)));
}

#[test]
fn it_does_so_under_stress() {
    seeds().for_each(|seed| representations().for_each(|words| run(!seed, words, [1, 7][seed as usize % 2], 400)));
}
