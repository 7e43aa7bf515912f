//! The runtime's functions by which a program shows what its digest cannot: how long an object lives, and how deep the
//! stack is.

use super::entries::after_safepoint;
use super::heap::Address;
use super::{Event, with};

/// How many jumps a loop of tail calls makes.
pub const TAIL_CALLS: u64 = 128;
/// LLVM may inline the first few turns into their caller.
const SETTLING_TURNS: u64 = 8;
/// Each call that is no jump would take more than this.
const BYTES_PER_TURN: u64 = 16;

/// A new node, to which the runtime has a weak reference.
pub extern "C" fn make_watched() -> Address {
    after_safepoint(|machine| machine.make().inspect(|&node| machine.watched = node))
}

pub extern "C" fn expect_watched_alive() {
    after_safepoint(|machine| {
        machine.events.count(Event::WeakReferenceChecked);
        machine.heap.expect_live(machine.watched, "the child of a preserved object")
    });
}

pub extern "C" fn expect_watched_dead() {
    after_safepoint(|machine| {
        machine.events.count(Event::WeakReferenceChecked);
        match machine.heap.collects() && machine.heap.expect_live(machine.watched, "it").is_ok() {
            true => Err("an object that nothing refers to any more is kept alive".to_owned()),
            false => Ok(()),
        }
    });
}

/// Says whether the programs that run from now on fail if their tail calls take stack. At first they do.
pub fn expect_jumps(is_expected: bool) {
    with(|machine| {
        machine.expects_jumps = is_expected;
        Ok(())
    });
}

/// Each turn of a loop of tail calls says how many are left. It does not collect, which would be slow.
pub extern "C" fn check_stack_level(turns_left: u64) {
    let level = std::ptr::from_ref(std::hint::black_box(&turns_left)).addr() as Address;
    with(|machine| {
        if turns_left == TAIL_CALLS - SETTLING_TURNS {
            machine.stack_level = level;
        } else if turns_left == 0 && machine.expects_jumps {
            machine.events.count(Event::TailCallLoop);
            if machine.stack_level.saturating_sub(level) > BYTES_PER_TURN * TAIL_CALLS {
                return Err("guaranteed tail calls make the stack grow".to_owned());
            }
        }
        Ok(())
    });
}
