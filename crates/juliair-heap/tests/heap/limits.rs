//! How much memory a heap holds.

use juliair_heap::{Handle, HeapConfig, OutOfMemory, Thread};

use crate::{PAIR, STRING, VECTOR, list, number, on_heap, sum};

const MB: usize = 1 << 20;
const PAIR_BYTES: usize = 3 * size_of::<usize>();

/// Returns the list, and its length.
fn fill(thread: &Thread) -> (Handle<'_>, usize) {
    let (mut head, mut length) = (thread.null(), 0);
    while let Ok(link) = thread.allocate(PAIR) {
        link.set_reference(1, &head);
        (head, length) = (link, length + 1);
    }
    (head, length)
}

#[test]
fn a_full_heap_fails_allocations_until_something_is_let_go() {
    for limit in [MB, 5 * MB] {
        let heap = HeapConfig::new().with_stress(0).with_limit(limit).start().unwrap();
        heap.attach(|thread| {
            for _ in 0..2 {
                let (_kept, length) = fill(thread);
                assert!((limit * 3 / 4..limit).contains(&(length * PAIR_BYTES)), "{length} of {limit}");
                assert_eq!((fill(thread).1, thread.allocate_array(STRING, limit / 2).err()), (0, Some(OutOfMemory)));
            }
            assert_eq!(thread.allocate_array(STRING, limit / 2).unwrap().length(), limit / 2);
        });
    }
}

#[test]
fn a_size_that_no_machine_has_is_an_error_without_a_limit_too() {
    on_heap(|thread| {
        for length in [usize::MAX, usize::MAX / size_of::<usize>(), isize::MAX as usize / size_of::<usize>() - 1] {
            assert_eq!(thread.allocate_array(VECTOR, length).err(), Some(OutOfMemory));
        }
        assert_eq!(sum(&list(thread, 10)), 45);
    });
}

#[test]
fn replacing_old_objects_at_random_does_not_fragment_the_heap() {
    let (count, heap) = (100_000, HeapConfig::new().with_stress(0).with_limit(5 * MB).start().unwrap());
    heap.attach(|thread| {
        let all = thread.allocate_array(VECTOR, count).unwrap();
        for step in 0..15 * count {
            let index = if step < count { step } else { (step as u64 * step as u64 % 1_000_003) as usize % count };
            all.set_element(index, &number(thread, index));
        }
        assert!((0..count).all(|index| all.element(index).word(0) == index));
    });
}

#[test]
fn a_heap_shrinks_by_itself_when_its_data_dies() {
    on_heap(|thread| {
        let strings: Vec<_> = (0..3000).map(|_| thread.allocate_array(STRING, 8000).unwrap()).collect();
        assert!(thread.heap().statistics().heap_bytes > 20 * MB);
        drop(strings);
        (0..20_000).for_each(|_| drop(thread.allocate_array(STRING, 200_000)));
        let after = thread.heap().statistics();
        assert!(
            after.heap_bytes <= 2 * MB && after.live_bytes < MB && after.allocated_bytes > 4_000_000_000,
            "{after:?}"
        );
    });
}

#[test]
fn old_garbage_goes_although_nothing_more_is_promoted() {
    on_heap(|thread| {
        let old = thread.allocate_array(STRING, 32 * MB).unwrap();
        thread.collect();
        drop(old);
        (0..10 * 32 * 16).for_each(|_| drop(thread.allocate_array(STRING, 64 << 10)));
        assert!(thread.statistics().heap_bytes < 4 * MB, "{:?}", thread.statistics());
    });
}
