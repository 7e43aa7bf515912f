//! The runtime's functions that make records, and that read or write memory at an address which a program gives.
//!
//! Programs pass addresses of their own stack memory or of objects, with room for the words that are accessed. Freed
//! objects stay mapped.

use std::hint::black_box;

use super::entries::{after_safepoint, observe, survive};
use super::heap::{Address, Fault};
use super::layout::{Layout, Word};
use super::node::{MEMORY_DATA, MEMORY_HEADER};
use super::{Machine, with};

/// More than the frames of a generated function and its callees take.
const SOILED_WORDS: usize = 2048;

fn layout_of(machine: &Machine, ty: Address) -> Result<&'static Layout, Fault> {
    machine.heap.layout(ty).ok_or_else(|| "an argument is not a record's type".to_owned())
}

/// A record or node with new children. It depends on its arguments alone, so LLVM may delete an unused call.
pub extern "C" fn make_record(ty: Address, number: u64) -> Address {
    after_safepoint(|machine| {
        let layout = layout_of(machine, ty)?;
        let children = layout.references().map(|index| machine.leaf(number * 8 + index as u64));
        let children = children.collect::<Result<Vec<_>, _>>()?;
        let record = machine.heap.allocate(layout.bytes().max(super::node::BYTES))?;
        machine.heap.initialise_record(record, ty, &children, number);
        Ok(record)
    })
}

/// Overwrites memory of a record's layout, and collects before each word.
pub extern "C" fn fill(memory: *mut u64, ty: Address) {
    for (index, &kind) in with(|machine| layout_of(machine, ty)).words.iter().enumerate() {
        let word = after_safepoint(|machine| new_word(machine, kind));
        // SAFETY: see the module's comment.
        unsafe { memory.add(index).write(word) };
    }
    after_safepoint(|_| Ok(()));
}

/// The same, but it collects only before the first word.
pub extern "C" fn fill_at_once(memory: *mut u64, ty: Address) {
    after_safepoint(|_| Ok(()));
    fill_as_leaf(memory, ty);
}

/// The same, but it does not collect.
pub extern "C" fn fill_as_leaf(memory: *mut u64, ty: Address) {
    with(|machine| {
        for (index, &kind) in layout_of(machine, ty)?.words.iter().enumerate() {
            let word = new_word(machine, kind)?;
            // SAFETY: see the module's comment.
            unsafe { memory.add(index).write(word) };
        }
        Ok(())
    });
}

fn new_word(machine: &mut Machine, kind: Word) -> Result<u64, Fault> {
    if kind == Word::Number { Ok(machine.nodes_made) } else { machine.make() }
}

/// Collects, and then reads memory of a record's layout.
pub extern "C" fn inspect(memory: *const u64, ty: Address) {
    after_safepoint(|machine| {
        for (index, &kind) in layout_of(machine, ty)?.words.iter().enumerate() {
            // SAFETY: see the module's comment.
            let word = unsafe { memory.add(index).read() };
            if kind == Word::Number {
                machine.note(word);
            } else {
                machine.heap.expect_live(word, "a reference in stack memory")?;
                machine.note_object(word)?;
            }
        }
        Ok(())
    });
}

pub extern "C" fn observe_words(cell: Address, count: u64) {
    let cell = survive(cell);
    with(|machine| {
        machine.heap.expect_live(cell, "an argument")?;
        (0..count).for_each(|index| machine.note(machine.heap.read(cell + 8 * index)));
        Ok(())
    });
}

/// Reads the length and the elements of a `Memory`.
pub extern "C" fn observe_memory(memory: Address) {
    let memory = survive(memory);
    with(|machine| {
        machine.heap.expect_live(memory, "an argument")?;
        let [length, data] = [0, MEMORY_DATA].map(|offset| machine.heap.read(memory + offset as Address));
        if data != memory + MEMORY_HEADER as Address {
            return Err("the elements of a `Memory` are not its own".to_owned());
        }
        machine.note(length);
        (0..length).for_each(|index| machine.note(machine.heap.read(data + 8 * index)));
        Ok(())
    });
}

/// Reads a number before it collects, so that its object needs no root.
pub extern "C" fn read_first(number: *const u64, object: Address) {
    with(|machine| {
        // SAFETY: see the module's comment.
        machine.note(unsafe { number.read() });
        Ok(())
    });
    observe(object);
}

/// Returns its argument, which no analysis can know.
pub extern "C" fn launder(address: Address) -> Address {
    after_safepoint(|_| Ok(address))
}

pub extern "C" fn launder_as_leaf(address: Address) -> Address {
    address
}

pub extern "C" fn differ(first: Address, second: Address) -> u64 {
    after_safepoint(|_| Ok(u64::from(first != second)))
}

/// Fills the stack below its caller with the address of a freed object.
#[inline(never)]
pub extern "C" fn soil_stack() {
    let stale = with(|machine| Ok(machine.heap.stale));
    black_box(&mut [stale; SOILED_WORDS]);
}
