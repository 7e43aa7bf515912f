//! Threads that share a heap.
#![cfg(not(target_family = "wasm"))]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread::scope;

use juliair_heap::{HeapConfig, WeakTable};

use crate::{STRING, VECTOR, list, number, on_heap, sum};

#[test]
fn a_thread_that_blocks_or_polls_holds_up_no_collection() {
    on_heap(|thread| {
        let (heap, (done, wait), stop) = (thread.heap(), mpsc::channel(), &AtomicBool::new(false));
        let mine = list(thread, 100);
        let before = mine.to_raw();
        thread.blocking(move || {
            scope(|scope| {
                scope.spawn(move || {
                    heap.attach(|thread| {
                        done.send(()).unwrap();
                        while !stop.load(Ordering::Relaxed) {
                            thread.poll();
                        }
                    });
                });
                wait.recv().unwrap();
                heap.attach(|thread| thread.collect());
                stop.store(true, Ordering::Relaxed);
            });
        });
        assert_ne!(mine.to_raw(), before);
        assert_eq!(sum(&mine), 4950);
    });
}

#[test]
fn a_thread_that_collects_without_a_break_starves_no_other() {
    let (heap, stop) = (HeapConfig::new().start().unwrap(), AtomicBool::new(false));
    scope(|scope| {
        scope.spawn(|| {
            heap.attach(|thread| {
                while !stop.load(Ordering::Relaxed) {
                    thread.collect_young();
                }
            });
        });
        let collections = || heap.statistics().minor_collections;
        let longest_wait = heap.attach(|thread| {
            let wait = || {
                Some(collections())
                    .filter(|&before| before < 1000)
                    .inspect(|_| thread.poll())
                    .map(|before| collections() - before)
            };
            std::iter::from_fn(wait).max()
        });
        stop.store(true, Ordering::Relaxed);
        assert!(longest_wait <= Some(1));
    });
}

#[test]
fn what_a_thread_stores_outlives_it() {
    on_heap(|thread| {
        let old = thread.allocate_array(VECTOR, 1).unwrap();
        thread.collect();
        let (heap, root) = (thread.heap(), old.to_root());
        thread.blocking(|| heap.attach(|other| root.get(other).set_element(0, &list(other, 10))));
        (0..300_000).for_each(|value| drop(number(thread, value)));
        assert_eq!(sum(&old.element(0)), 45);
    });
}

#[test]
fn threads_share_objects_tables_and_interned_strings() {
    for (stress, rounds, length) in [(0, 60, 1000), (3, 6, 5)] {
        let heap = HeapConfig::new().with_stress(stress).start().unwrap();
        let (shared, table) = heap.attach(|thread| {
            (thread.allocate_array(VECTOR, 8).unwrap().to_root(), WeakTable::new(thread).unwrap().handle().to_root())
        });
        let work = |worker: usize| {
            for round in 0..rounds {
                heap.attach(|thread| {
                    let (shared, table) = (shared.get(thread), WeakTable::from_handle(table.get(thread)).unwrap());
                    let (mine, name) = (list(thread, length), thread.intern(STRING, &[round as u8]).unwrap());
                    table.insert(&mine, &name).unwrap();
                    shared.set_element(worker, &mine);
                    thread.blocking(std::thread::yield_now);
                    for other in (0..8).map(|index| shared.element(index)).filter(|other| !other.is_null()) {
                        let name = table.get(&other).unwrap();
                        assert_eq!(thread.intern(STRING, &name.to_bytes()).unwrap(), name);
                        assert_eq!(sum(&other), length * (length - 1) / 2);
                    }
                });
            }
        };
        scope(|scope| (0..8).for_each(|worker| _ = scope.spawn(move || work(worker))));
        assert!(heap.statistics().minor_collections + heap.statistics().major_collections > 0);
    }
}

#[test]
fn the_destructor_of_a_thread_local_can_attach() {
    struct AtExit(juliair_heap::Heap);
    impl Drop for AtExit {
        fn drop(&mut self) {
            self.0.attach(|thread| thread.collect());
        }
    }
    thread_local!(static AT_EXIT: std::cell::OnceCell<AtExit> = const { std::cell::OnceCell::new() });
    let heap = HeapConfig::new().with_stress(0).start().unwrap();
    let theirs = heap.clone();
    let work = move || {
        AT_EXIT.with(|cell| _ = cell.set(AtExit(theirs.clone())));
        theirs.attach(|_| {});
    };
    std::thread::spawn(work).join().unwrap();
    assert!(heap.statistics().major_collections > 0);
}
