//! The heap through its safe API. juliair-gc's tests run compiled code on it.

mod limits;
mod model;
mod objects;
mod threads;
mod weak;

use juliair_heap::{Elements, Handle, HeapConfig, Kind, Representation, TagSet, Thread};

const PAIR: Kind = Kind::new(0).with_references(2);
const NUMBER: Kind = Kind::new(1).with_words(1);
const VECTOR: Kind = Kind::new(2).with_elements(Elements::References);
const STRING: Kind = Kind::new(3).with_elements(Elements::Bytes);

const REPRESENTATIONS: [Representation; 5] = [
    Representation::Pointers,
    Representation::SmallIntegers { bits: 1, tag: 1 },
    Representation::Tagged { bits: 3, integer_tag: 0, object_tags: TagSet::of(&[1, 6]) },
    Representation::Tagged { bits: 4, integer_tag: 2, object_tags: TagSet::of(&[0, 15]) },
    Representation::NanBoxed { integer_tag: 1, object_tags: TagSet::of(&[2, 7]) },
];

/// Runs `test` on a new heap without stress, whatever the environment says.
fn on_heap(test: impl FnOnce(&Thread)) {
    HeapConfig::new().with_stress(0).start().unwrap().attach(test);
}

fn number(thread: &Thread, value: usize) -> Handle<'_> {
    let boxed = thread.allocate(NUMBER).unwrap();
    boxed.set_word(0, value);
    boxed
}

fn pair<'t>(first: &Handle<'t>, rest: &Handle<'t>) -> Handle<'t> {
    let pair = first.thread().allocate(PAIR).unwrap();
    pair.set_reference(0, first);
    pair.set_reference(1, rest);
    pair
}

/// A list of the numbers below `length`, with the largest first.
fn list(thread: &Thread, length: usize) -> Handle<'_> {
    (0..length).fold(thread.null(), |rest, value| pair(&number(thread, value), &rest))
}

fn sum(list: &Handle<'_>) -> usize {
    let links = std::iter::successors(Some(list.clone()), |link| (!link.is_null()).then(|| link.reference(1)));
    links.filter(|link| !link.is_null()).map(|link| link.reference(0).word(0)).sum()
}
