//! The runtime's functions by which objects escape from routines, as exceptions or not, and come back.

use super::entries::{after_safepoint, jump_to_handler, survive, unwind};
use super::heap::Address;
use super::layout::PARCELS;
use super::node::NUMBERS;
use super::{Event, Machine, with};

/// What `@catcher` says of the innermost handler that [`raise`] may go to.
#[derive(Clone, Copy, PartialEq)]
pub enum Catcher {
    None,
    Setjmp,
    LandingPad,
}

pub extern "C" fn keep(object: Address) {
    let object = survive(object);
    with(|machine| {
        machine.kept.push(object);
        machine.heap.expect_live(object, "what is kept")
    });
}

fn last_parcel(Machine { heap, kept, .. }: &Machine) -> Option<Address> {
    kept.iter().copied().rfind(|&object| heap.layout(heap.tag(object)).is_some_and(|it| PARCELS.contains(it)))
}

/// Null if there is none.
pub extern "C" fn last_kept_parcel() -> Address {
    after_safepoint(|machine| Ok(last_parcel(machine).unwrap_or(0)))
}

/// Reads and changes that parcel, which shows if the program has gone on with a copy.
pub extern "C" fn disturb_kept() {
    after_safepoint(|machine| {
        let Some(parcel) = last_parcel(machine) else { return Ok(()) };
        machine.note_object(parcel)?;
        for address in NUMBERS.map(|offset| parcel + offset as Address) {
            machine.heap.write(address, machine.heap.read(address).wrapping_add(0x1_0000_0101));
        }
        Ok(())
    });
}

pub extern "C-unwind" fn raise(exception: Address) -> ! {
    keep(exception);
    go_to_catcher()
}

/// Raises no object, and only on some inputs, if anything would catch that.
pub extern "C-unwind" fn may_raise() {
    if after_safepoint(|machine| Ok(machine.globals.catcher.get() != Catcher::None as u64 && machine.input() % 2 == 1))
    {
        go_to_catcher();
    }
}

fn go_to_catcher() -> ! {
    let catcher = with(|machine| {
        machine.events.count(Event::Raised);
        Ok(machine.globals.catcher.get())
    });
    if catcher == Catcher::Setjmp as u64 { jump_to_handler() } else { unwind() }
}
