//! Stopping and restarting a heap's threads.
//!
//! A thread is *running* or *parked*. It parks only at a safepoint, where its roots are complete. The thread that needs a
//! collection asks the others to stop, and collects once it alone is running.

use std::ptr::NonNull;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::{Thread, lock};

#[derive(Default)]
pub(crate) struct World {
    state: Mutex<State>,
    others_parked: Condvar,
    restarted: Condvar,
}

#[derive(Default)]
struct State {
    threads: Vec<NonNull<Thread>>,
    running: usize,
    is_stopping: bool,
    /// How many wait for the restart. To wake none would still be a system call.
    waiting: usize,
}

// SAFETY: a thread is listed only while it exists. Others touch its flag, which is atomic, and the rest only while it is
// parked, which the lock orders.
unsafe impl Send for State {}

impl State {
    fn threads(&self) -> impl Iterator<Item = &Thread> {
        // SAFETY: as above.
        self.threads.iter().map(|thread| unsafe { thread.as_ref() })
    }
}

impl World {
    /// `thread` must stay where it is until it [leaves](World::leave).
    pub(crate) fn enter(&self, thread: &Thread) {
        self.resume(lock(&self.state)).threads.push(thread.into());
    }

    pub(crate) fn leave(&self, thread: &Thread) {
        let mut state = lock(&self.state);
        state.threads.retain(|&other| other != thread.into());
        self.pause(&mut state);
    }

    pub(crate) fn park(&self) {
        self.pause(&mut lock(&self.state));
    }

    pub(crate) fn unpark(&self) {
        drop(self.resume(lock(&self.state)));
    }

    /// Parks for as long as another thread collects.
    pub(crate) fn give_way(&self) {
        let mut state = lock(&self.state);
        self.pause(&mut state);
        drop(self.resume(state));
    }

    /// Runs `work` on all threads, with all but the caller parked. `None` if another thread was first, and has collected.
    pub(crate) fn stop<T>(&self, work: impl FnOnce(&[&Thread]) -> T) -> Option<T> {
        let mut state = lock(&self.state);
        if state.is_stopping {
            self.pause(&mut state);
            drop(self.resume(state));
            return None;
        }
        state.is_stopping = true;
        state.threads().for_each(|thread| thread.ask_to_stop(true));
        state = self.others_parked.wait_while(state, |state| state.running > 1).unwrap_or_else(PoisonError::into_inner);

        let half_collected = AbortOnPanic;
        let result = work(&state.threads().collect::<Vec<_>>());
        std::mem::forget(half_collected);

        state.is_stopping = false;
        state.threads().for_each(|thread| thread.ask_to_stop(false));
        if state.waiting > 0 {
            self.restarted.notify_all();
        }
        Some(result)
    }

    fn pause(&self, state: &mut State) {
        state.running -= 1;
        if state.is_stopping && state.running == 1 {
            self.others_parked.notify_one();
        }
    }

    fn resume<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.waiting += 1;
        state = self.restarted.wait_while(state, |state| state.is_stopping).unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        state.running += 1;
        state
    }
}

/// No code may see a heap whose collection broke off.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        std::process::abort();
    }
}
