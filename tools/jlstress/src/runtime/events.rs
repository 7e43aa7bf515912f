//! Counts of what programs met while they ran, which show that a campaign tested what it claims to.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;

#[derive(Clone, Copy)]
pub enum Event {
    Safepoint,
    OldObjectQueued,
    ImageObjectQueued,
    CancellationDelivered,
    CancellationDeferred,
    ObjectThrown,
    DeepRecursion,
    InlineAllocation,
    ClassAllocation,
    StoreLogged,
    PollCalled,
    ObjectMoved,
    ObjectPinned,
    Raised,
    WeakReferenceChecked,
    TailCallLoop,
    BufferCopied,
}

const DESCRIPTIONS: [&str; 17] = [
    "safepoints",
    "old objects queued by barriers",
    "image objects queued by barriers",
    "cancellations delivered inside a region",
    "cancellations deferred outside one",
    "objects thrown and kept",
    "deep recursions",
    "cells from a custom buffer",
    "cells from a custom size class",
    "stores seen by a custom barrier",
    "calls of a custom poll",
    "objects moved",
    "objects pinned",
    "exceptions raised by routines and the users of buffers",
    "weak references checked",
    "loops of tail calls",
    "buffers copied to the heap to be thrown",
];

#[derive(Clone, Copy, Default)]
pub struct Events([u64; DESCRIPTIONS.len()]);

impl Events {
    pub fn count(&mut self, event: Event) {
        self.add(event, 1);
    }

    pub fn add(&mut self, event: Event, count: usize) {
        self.0[event as usize] += count as u64;
    }

    /// One line, by which a child tells its parent.
    pub fn encode(self) -> String {
        self.0.map(|count| count.to_string()).join(" ")
    }

    pub fn add_encoded(&mut self, line: &str) -> Result<()> {
        for (total, count) in self.0.iter_mut().zip(line.split(' ')) {
            *total += count.parse::<u64>()?;
        }
        Ok(())
    }
}

impl Display for Events {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0.iter().zip(DESCRIPTIONS).try_for_each(|(count, what)| writeln!(out, "{count:>12} {what}"))
    }
}
