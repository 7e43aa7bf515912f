//! Under stress: checks before each collection that all which is reachable is sound, and says what is not.

use std::fmt::{self, Display};

use juliair_runtime::Kind;
use rustc_hash::FxHashSet;

use super::Memory;
use super::roots::Roots;
use crate::heap::Shared;
use crate::object::weak::{KEY, VALUE};
use crate::object::{COLOUR, WORD, pointer, read};

/// Where a word was found.
#[derive(Clone, Copy)]
enum Place {
    Root,
    Field { object: usize, offset: usize },
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Field { object, offset } = *self else { return f.write_str("a root") };
        // SAFETY: only the fields of an object that has been checked are looked at.
        let kind = Kind::from_tag(unsafe { read(object - WORD) } as u64);
        write!(f, "word {} of an object of kind {}", offset / WORD, kind.id())
    }
}

fn fail(problem: fmt::Arguments<'_>) -> ! {
    eprintln!("error: the heap is corrupt: {problem}");
    std::process::abort()
}

/// Ends the process if the heap is corrupt.
pub(super) fn heap(shared: &Shared, memory: &Memory, roots: &mut Roots<'_>) {
    let (geometry, young) = (shared.geometry, shared.young);
    let new_objects = new_objects(shared, memory);
    let mut remembered: FxHashSet<usize> = memory.remembered.iter().copied().collect();
    roots.threads.iter().for_each(|thread| remembered.extend(thread.remembered.borrow().slots()));

    let finalized = roots.finalizers.of_young.iter().chain(&roots.finalizers.of_old).map(|finalizer| finalizer.object);
    let mut pending: Vec<_> = roots.pinned().into_iter().chain(finalized).map(|word| (word, Place::Root)).collect();
    roots.update(|word| {
        pending.push((word, Place::Root));
        word
    });
    let mut seen = FxHashSet::default();
    while let Some((word, place)) = pending.pop() {
        let Some(address) = geometry.object(word) else { continue };
        let is_known = new_objects.contains(&address)
            || memory.survivors.as_ref().is_some_and(|survivors| survivors.contains(&address))
            || memory.spaces.large.contains(address.wrapping_sub(geometry.granule));
        if !is_known {
            if roots.modules.globals.is_constant(pointer(address)) {
                continue;
            }
            fail(format_args!(
                "{place} holds {word:#x}, which is no object. Was it kept across a safepoint without a root, or is it a \
                 constant of a module whose constructors have not run?"
            ));
        }
        if let Place::Field { object, offset } = place
            && young.has_object(address)
            && !young.has_object(object)
            && !remembered.contains(&(object + offset))
        {
            fail(format_args!("{place} was given a young object without a barrier"));
        }
        if seen.insert(address) {
            // SAFETY: the object is known, and no thread is running.
            unsafe {
                let tag = read(address - WORD);
                if ![0, memory.colour].contains(&(tag & COLOUR)) {
                    fail(format_args!("{place} holds an object whose tag has been overwritten by {tag:#x}"));
                }
                let weak = (Kind::from_tag(tag as u64) == Kind::WEAK).then_some([KEY, VALUE]);
                let offsets = geometry.layout(address, tag).references.step_by(WORD).chain(weak.into_iter().flatten());
                pending
                    .extend(offsets.map(|offset| (read(address + offset), Place::Field { object: address, offset })));
            }
        }
    }
}

/// The objects in the nursery. They must fill what was allocated for them.
fn new_objects(shared: &Shared, memory: &Memory) -> FxHashSet<usize> {
    let (geometry, mut objects) = (shared.geometry, FxHashSet::default());
    for buffer in memory.spaces.nursery.buffers.iter().flatten() {
        let mut cell = buffer.start;
        while cell < buffer.end {
            let address = cell + geometry.granule;
            // SAFETY: the tag is in the buffer, and so is the length if the fixed fields are.
            let (kind, length) = unsafe {
                let kind = Kind::from_tag(read(address - WORD) as u64);
                (kind, if kind.elements().is_some() && address < buffer.end { read(address) } else { 0 })
            };
            let Some(bytes) = geometry.cell_bytes(kind, length).filter(|&bytes| bytes <= buffer.end - cell) else {
                fail(format_args!(
                    "an allocation of {} bytes does not match its kinds and lengths, or a store has missed its object. \
                     Allocate with `GcBuilder::allocate_object` or `allocate_array`",
                    buffer.len()
                ));
            };
            objects.insert(address);
            cell += bytes;
        }
    }
    objects
}
