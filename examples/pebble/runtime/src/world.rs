//! Stopping and restarting the program's threads.
//!
//! A thread is *running* or *parked*. It parks only at a safepoint, where its frames are complete, and
//! a collection starts when none is running.

use std::ptr;
use std::sync::{Condvar, Mutex, MutexGuard};

use crate::thread::Thread;

struct World {
    threads: Vec<&'static Thread>,
    running: usize,
    is_stopping: bool,
    collections: u64,
}

static WORLD: Mutex<World> = Mutex::new(World { threads: Vec::new(), running: 0, is_stopping: false, collections: 0 });
static ALL_PARKED: Condvar = Condvar::new();
static RESTARTED: Condvar = Condvar::new();

fn lock() -> MutexGuard<'static, World> {
    WORLD.lock().unwrap()
}

pub fn threads() -> Vec<&'static Thread> {
    lock().threads.clone()
}

pub fn collections() -> u64 {
    lock().collections
}

/// The caller must be running, or the first thread, so that no collection is under way.
pub fn enter(thread: &'static Thread) {
    let mut world = lock();
    thread.ask_to_stop(world.is_stopping);
    world.threads.push(thread);
    world.running += 1;
}

pub fn leave(thread: &Thread) {
    lock().threads.retain(|&other| !ptr::eq(other, thread));
    park();
}

/// Lets collections happen during `wait`, which must not touch the heap.
pub fn while_parked<T>(wait: impl FnOnce() -> T) -> T {
    park();
    let result = wait();
    unpark(0);
    result
}

/// Parks until the collection that has been asked for is over.
pub fn await_collection() {
    unpark(park() + 1);
}

/// Returns the number of collections so far.
fn park() -> u64 {
    let mut world = lock();
    world.running -= 1;
    if world.running == 0 {
        ALL_PARKED.notify_one();
    }
    world.collections
}

fn unpark(collections: u64) {
    RESTARTED.wait_while(lock(), |world| world.is_stopping || world.collections < collections).unwrap().running += 1;
}

pub fn stop() {
    let mut world = lock();
    world.is_stopping = true;
    world.threads.iter().for_each(|thread| thread.ask_to_stop(true));
    let world = ALL_PARKED.wait_while(world, |world| world.running > 0).unwrap();
    world.threads.iter().for_each(|thread| thread.forget_buffer());
}

pub fn restart() {
    let mut world = lock();
    world.is_stopping = false;
    world.collections += 1;
    world.threads.iter().for_each(|thread| thread.ask_to_stop(false));
    RESTARTED.notify_all();
}
