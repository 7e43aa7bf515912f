//! Weak references and tables, interning and finalizers.

use std::sync::mpsc;

use juliair_heap::{HeapConfig, Kind, Representation, TagSet, Weak, WeakTable};

use crate::{STRING, list, number, on_heap, pair, sum};

#[test]
fn a_value_that_refers_to_its_key_keeps_neither_alive() {
    on_heap(|thread| {
        let (table, key) = (WeakTable::new(thread).unwrap(), number(thread, 1));
        table.insert(&key, &pair(&key, &key)).unwrap();
        thread.collect();
        assert_eq!(table.get(&key).unwrap().reference(1), key);
        drop(key);
        thread.collect();
        assert_eq!(table.entries(), []);
    });
}

#[test]
fn a_long_chain_of_entries_lives_and_dies_by_its_first_key() {
    on_heap(|thread| {
        let (table, first) = (WeakTable::new(thread).unwrap(), number(thread, 0));
        (1..=50_000).fold(first.clone(), |key, value| {
            let next = number(thread, value);
            table.insert(&key, &next).unwrap();
            next
        });
        thread.collect();
        assert_eq!(std::iter::successors(Some(first), |key| table.get(key)).last().unwrap().word(0), 50_000);
        thread.collect();
        assert_eq!(table.entries(), []);
    });
}

#[test]
fn immediates_and_null_never_die() {
    let heap =
        HeapConfig::new().with_representation(Representation::SmallIntegers { bits: 1, tag: 1 }).start().unwrap();
    heap.attach(|thread| {
        let table = WeakTable::new(thread).unwrap();
        for key in [thread.null(), thread.integer(-3)] {
            let weak = Weak::new(&key).unwrap();
            table.insert(&key, &number(thread, 9)).unwrap();
            thread.collect();
            assert_eq!((weak.get(), table.get(&key).unwrap().word(0)), (Some(key), 9));
        }
    });
}

#[test]
fn equal_strings_are_one_object_for_as_long_as_it_lives() {
    on_heap(|thread| {
        let kept = thread.intern(STRING, b"kept").unwrap();
        (0..200_000).for_each(|index| drop(thread.intern(STRING, index.to_string().as_bytes())));
        thread.collect();
        assert_eq!(thread.intern(STRING, b"kept").unwrap(), kept);
        assert_ne!(thread.intern(STRING.with_words(1), b"kept").unwrap(), kept);
        assert_ne!(thread.intern(STRING, b"kept\0").unwrap(), kept);
        assert_eq!(thread.intern(STRING, b"").unwrap(), thread.intern(STRING, b"").unwrap());
        // The dead entries go as further ones come. Together they would take 40 MB.
        (200_000..1_000_000).for_each(|index| drop(thread.intern(STRING, index.to_string().as_bytes())));
        thread.collect();
        assert!(thread.heap().statistics().live_bytes < 20 << 20);
    });
}

#[test]
fn a_string_and_a_symbol_that_differ_in_their_word_tag_are_interned_apart() {
    let words = Representation::Tagged { bits: 2, integer_tag: 0, object_tags: TagSet::of(&[1, 3]) };
    HeapConfig::new().with_representation(words).start().unwrap().attach(|thread| {
        let [string, symbol, plain] =
            [STRING.with_word_tag(1), STRING.with_word_tag(3), STRING].map(|kind| thread.intern(kind, b"a").unwrap());
        assert_eq!((string.word_tag(), symbol.word_tag(), plain), (1, 3, string.clone()));
    });
}

#[test]
fn a_finalizer_runs_once_and_gets_its_object_whole() {
    for is_old in [false, true] {
        on_heap(|thread| {
            let (object, (revived, roots)) = (list(thread, 10), mpsc::channel());
            let weak = Weak::new(&object).unwrap();
            object.add_finalizer(move |object| revived.send(object.to_root()).unwrap());
            object.reference(1).add_finalizer(|rest| assert_eq!(sum(&rest), 36));
            if is_old {
                thread.collect();
            }
            assert_eq!(thread.run_finalizers(), 0);
            drop(object);
            if is_old {
                thread.collect()
            } else {
                thread.collect_young()
            }
            thread.collect();
            assert_eq!(thread.run_finalizers(), 2);

            let root = roots.try_recv().unwrap();
            thread.collect();
            assert_eq!((sum(&root.get(thread)), weak.get()), (45, Some(root.get(thread))));
            drop(root);
            thread.collect();
            assert_eq!((thread.run_finalizers(), weak.get()), (0, None));
        });
    }
}

#[test]
fn only_the_heaps_own_objects_are_weak() {
    on_heap(|thread| {
        let alike = thread.allocate(Kind::new(0).with_words(3).with_references(1)).unwrap();
        let weak = Weak::new(&alike).unwrap();
        assert_eq!((Weak::from_handle(alike), WeakTable::from_handle(weak.handle().clone())), (None, None));
        assert_eq!(Weak::from_handle(weak.handle().clone()), Some(weak));
    });
}
