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
    /// How many wait for the restart. They count as running from then on, so that a thread which collects again at once
    /// cannot starve them.
    waiting: usize,
    restarts: u64,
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
        let mut state = lock(&self.state);
        state.threads.push(thread.into());
        self.resume(state);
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
        self.resume(lock(&self.state));
    }

    /// Parks for as long as another thread collects.
    pub(crate) fn give_way(&self) {
        let mut state = lock(&self.state);
        self.pause(&mut state);
        self.resume(state);
    }

    /// Runs `work` on all threads, with all but the caller parked. `None` if another thread was first, and has collected.
    pub(crate) fn stop<T>(&self, work: impl FnOnce(&[&Thread]) -> T) -> Option<T> {
        let mut state = lock(&self.state);
        if state.is_stopping {
            self.pause(&mut state);
            self.resume(state);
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
        state.restarts += 1;
        // To wake none would still be a system call.
        if state.waiting > 0 {
            state.running += std::mem::take(&mut state.waiting);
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

    fn resume(&self, mut state: MutexGuard<'_, State>) {
        if state.is_stopping {
            let restarts = state.restarts;
            state.waiting += 1;
            drop(self.restarted.wait_while(state, |state| state.restarts == restarts));
        } else {
            state.running += 1;
        }
    }
}

/// No code may see a heap whose collection broke off.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        std::process::abort();
    }
}
