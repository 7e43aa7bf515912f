//! Finalizers. A collection only finds those that are due; the program says when they run.

use std::collections::VecDeque;

use crate::{Handle, Thread, lock};

pub(crate) struct Finalizer {
    pub(crate) object: usize,
    action: Box<dyn FnOnce(Handle<'_>) + Send>,
}

#[derive(Default)]
pub(crate) struct Finalizers {
    pub(crate) of_young: Vec<Finalizer>,
    pub(crate) of_old: Vec<Finalizer>,
    /// Their objects are roots.
    pub(crate) due: VecDeque<Finalizer>,
}

impl Handle<'_> {
    /// Has [`Thread::run_finalizers`] call `action`, once, after the object has become unreachable. It gets the object,
    /// whole and with all that it refers to, and may keep it. That of an immediate or a constant is never due.
    ///
    /// An `action` that holds a [`Root`](crate::Root) keeps the heap from being freed until it has run.
    pub fn add_finalizer(&self, action: impl FnOnce(Handle<'_>) + Send + 'static) {
        let finalizer = Finalizer { object: self.bits(), action: Box::new(action) };
        // A collection moves it on if the object is old.
        lock(&self.thread.shared().finalizers).of_young.push(finalizer);
    }
}

impl Thread {
    /// Runs the finalizers that are due, and returns how many those were. Objects that died together come in no order.
    pub fn run_finalizers(&self) -> usize {
        let next = || lock(&self.shared().finalizers).due.pop_front();
        std::iter::from_fn(next).map(|due| (due.action)(Handle::new(self, due.object))).count()
    }
}
