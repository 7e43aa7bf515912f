//! Fields, hashes, pins, and what a misuse does.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use juliair_heap::{Elements, HeapConfig, HeapError, Kind, Representation, Weak};

use crate::{NUMBER, PAIR, STRING, VECTOR, list, number, on_heap, sum};

#[test]
fn bytes_are_read_and_written_at_every_alignment() {
    on_heap(|thread| {
        let mut expected: Vec<u8> = (0..37).collect();
        let string = thread.allocate_bytes(STRING.with_words(1).with_references(1), &expected).unwrap();
        for (start, end) in (0..=37).flat_map(|start| (start..=37).map(move |end| (start, end))) {
            expected[start..end].iter_mut().for_each(|byte| *byte = byte.wrapping_mul(3).wrapping_add(1));
            string.write_bytes(start, &expected[start..end]);
            let mut part = vec![0; end - start];
            string.read_bytes(start, &mut part);
            assert_eq!((&part[..], string.to_bytes()), (&expected[start..end], expected.clone()));
        }
        assert_eq!((string.word(0), string.reference(0).is_null(), string.length()), (0, true, 37));
    });
}

#[test]
fn objects_without_fields_stay_distinct() {
    on_heap(|thread| {
        let count = 300_000;
        let all = thread.allocate_array(VECTOR, count).unwrap();
        (0..count).for_each(|index| all.set_element(index, &thread.allocate(Kind::new(7)).unwrap()));
        thread.collect();
        assert_eq!((0..count).map(|index| all.element(index).to_raw()).collect::<HashSet<_>>().len(), count);
    });
}

#[test]
fn objects_that_take_turns_at_one_address_have_hashes_of_their_own() {
    on_heap(|thread| {
        let hashed = |_| {
            thread.collect_young();
            let object = number(thread, 0);
            (object.to_raw(), object.identity_hash())
        };
        let (addresses, hashes): (HashSet<_>, HashSet<_>) = (0..100).map(hashed).unzip();
        assert_eq!((addresses.len(), hashes.len()), (1, 100));
    });
}

#[test]
fn a_pinned_young_object_outlasts_many_nurseries_and_keeps_its_children() {
    on_heap(|thread| {
        let old = thread.allocate(PAIR).unwrap();
        thread.collect();
        let young = thread.allocate(PAIR).unwrap();
        let (pinned, hash) = (young.pin(), young.identity_hash());
        old.set_reference(0, &young);
        for round in 0..5 {
            young.set_reference(0, &list(thread, 100 + round));
            (0..200_000).for_each(|value| drop(number(thread, value)));
            assert_eq!((young.to_raw(), young.identity_hash()), (pinned.fields(), hash));
        }
        let before = pinned.fields();
        drop((pinned, young));
        thread.collect_young();
        let moved = old.reference(0);
        assert_ne!(moved.to_raw(), before);
        assert_eq!((moved.identity_hash(), sum(&moved.reference(0))), (hash, 103 * 104 / 2));
    });
}

#[test]
fn storing_the_same_young_objects_for_ever_remembers_each_slot_once() {
    on_heap(|thread| {
        let old = thread.allocate_array(VECTOR, 3000).unwrap();
        thread.collect();
        let young = number(thread, 7);
        (0..2_000_000).for_each(|index| old.set_element(index % 3000, &young));
        let collections = thread.heap().statistics().minor_collections;
        number(thread, 0);
        assert_eq!(thread.heap().statistics().minor_collections, collections + 1);
        assert!((0..3000).all(|index| old.element(index) == young && young.word(0) == 7));
    });
}

#[test]
#[cfg(panic = "unwind")]
fn each_misuse_panics_and_leaves_the_heap_sound() {
    let other = HeapConfig::new().start().unwrap();
    on_heap(|thread| {
        let (pair, string, vector) = (
            list(thread, 3),
            thread.allocate_bytes(STRING, b"abc").unwrap(),
            thread.allocate_array(VECTOR, 2).unwrap(),
        );
        let (weak, root) = (Weak::new(&pair).unwrap(), pair.to_root());
        let misuses: [(&str, &dyn Fn()); 17] = [
            ("no such reference", &|| drop(pair.reference(2))),
            ("no such plain word", &|| pair.set_word(0, 1)),
            ("no object", &|| drop(thread.null().reference(0))),
            ("no array", &|| _ = pair.length()),
            ("length is 2", &|| vector.set_element(2, &pair)),
            ("no array of references", &|| drop(string.element(0))),
            ("no array of plain data", &|| vector.write_bytes(0, &[1])),
            ("do not lie within", &|| string.write_bytes(usize::MAX, &[1, 2])),
            ("do not lie within", &|| drop(thread.allocate_bytes(STRING.with_elements(Elements::Bits32), b"abcde"))),
            ("heap's own", &|| weak.handle().set_word(1, 8)),
            ("own kinds", &|| drop(thread.allocate(Kind::WEAK))),
            ("no array", &|| drop(thread.allocate_array(NUMBER, 1))),
            ("no object's", &|| drop(thread.allocate(PAIR.with_word_tag(1)))),
            ("no integers", &|| drop(thread.integer(1))),
            ("another heap", &|| thread.blocking(|| other.attach(|stranger| drop(root.get(stranger))))),
            ("attached to a heap already", &|| thread.heap().attach(|_| {})),
            ("attached to a heap already", &|| other.attach(|_| {})),
        ];
        for (expected, misuse) in misuses {
            let payload = catch_unwind(AssertUnwindSafe(misuse)).unwrap_err();
            let message = payload
                .downcast_ref::<String>()
                .map_or_else(|| *payload.downcast_ref::<&str>().unwrap(), String::as_str);
            assert!(message.contains(expected), "{expected}: {message}");
        }
        thread.collect();
        assert_eq!(sum(&pair), 3);
    });
}

#[test]
fn a_description_that_makes_no_sense_is_an_error() {
    let words = Representation::SmallIntegers { bits: 9, tag: 1 };
    assert!(matches!(HeapConfig::new().with_representation(words).start(), Err(HeapError::Representation(_))));
    assert!(matches!(HeapConfig::new().with_limit(4096).start(), Err(HeapError::LimitTooSmall(4096))));
}
