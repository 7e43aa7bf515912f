//! How many bytes of large objects may move to one function's stack frame.
//!
//! The heap has room for a large object in each of thousands of nested calls, and a stack does not.

use juliair_core::ir::{Attr, Function, HandleSet, Place};

use crate::contract::calls::Callee;

/// An object up to this size costs the stack about what spilling its fields would.
const LARGEST_SMALL_OBJECT: u64 = 512;

const ROOM_IF_RECURSIVE: u64 = 2 << 10;
const ROOM_IF_CALLS_ARE_UNKNOWN: u64 = 16 << 10;
const ROOM_IF_NOT_RECURSIVE: u64 = 1 << 20;

/// How many calls the search for a recursion looks at, before it assumes one.
const MOST_CALLS: usize = 1 << 12;

/// What is left of the room, once a large object has asked for any.
#[derive(Default)]
pub(super) struct StackRoom(Option<u64>);

impl StackRoom {
    pub(super) fn fits(&mut self, bytes: u64, function: Function<'_>) -> bool {
        bytes <= LARGEST_SMALL_OBJECT || bytes <= *self.0.get_or_insert_with(|| room_in(function))
    }

    pub(super) fn take(&mut self, bytes: u64) {
        if let Some(left) = self.0.as_mut().filter(|_| bytes > LARGEST_SMALL_OBJECT) {
            *left = left.saturating_sub(bytes);
        }
    }
}

fn room_in(function: Function<'_>) -> u64 {
    match Recursion::of(function) {
        Recursion::Seen | Recursion::Unexplored => ROOM_IF_RECURSIVE,
        Recursion::ThroughUnknownCode => ROOM_IF_CALLS_ARE_UNKNOWN,
        Recursion::None => ROOM_IF_NOT_RECURSIVE,
    }
}

/// Whether a function may be called while it runs.
pub(in crate::escape) enum Recursion {
    Seen,
    /// It reaches too much code to tell.
    Unexplored,
    ThroughUnknownCode,
    None,
}

impl Recursion {
    pub(in crate::escape) fn of(function: Function<'_>) -> Self {
        let mut found = Self::None;
        let mut seen = HandleSet::default();
        let mut pending = vec![function];
        let mut calls = 0;
        while let Some(caller) = pending.pop() {
            for call in caller.instructions().filter_map(|inst| inst.as_call()) {
                calls += usize::from(caller != function);
                match (Callee::of(call), call.callee()) {
                    (_, callee) if callee == Some(function) => return Self::Seen,
                    _ if calls > MOST_CALLS => return Self::Unexplored,
                    (_, Some(callee)) if !callee.is_declaration() => {
                        if seen.insert(callee) {
                            pending.push(callee);
                        }
                    }
                    (Callee::Julia(intrinsic), _) if !intrinsic.is_generic_call() => {}
                    (Callee::Llvm(_), _) => {}
                    _ if call.attribute(Place::Function, Attr::NoReturn).is_some() => {}
                    _ if function.has_attribute(Attr::NoRecurse) => {}
                    _ => found = Self::ThroughUnknownCode,
                }
            }
        }
        found
    }
}
