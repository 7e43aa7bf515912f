//! The functions that compiled code calls.

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::thread::{Builder, JoinHandle};

use mmtk::util::VMThread;

use crate::binding::{HEAP, peak_bytes};
use crate::object::Fields;
use crate::settings::SETTINGS;
use crate::thread::Thread;
use crate::{fail, world};

/// Programs recurse over their data.
const STACK_BYTES: usize = 256 << 20;

/// The compiled function at the bottom of a thread. It gets a closure to call, or else `main`'s argument.
type Entry = unsafe extern "C" fn(&Thread, Fields, i64) -> i64;

/// The numbers that the language itself throws.
#[derive(Clone, Copy)]
pub enum Fault {
    Nil = -1,
    OutOfBounds = -2,
    Division = -3,
}

/// The unwinder's `_Unwind_Exception`. To C++'s personality it is foreign, and `catch ptr null` takes it.
#[derive(Default)]
#[repr(C, align(16))]
pub struct Exception([u64; 4]);

unsafe extern "C-unwind" {
    fn _Unwind_RaiseException(exception: *mut Exception) -> c_int;
}

static SPAWNED: Mutex<Vec<Option<JoinHandle<i64>>>> = Mutex::new(Vec::new());

/// The name and address of each function that compiled code may call, for a JIT.
pub fn symbols() -> [(&'static str, usize); 8] {
    [
        ("pebble_start", pebble_start as *const ()),
        ("pebble_allocate", pebble_allocate as _),
        ("pebble_poll", pebble_poll as _),
        ("pebble_print", pebble_print as _),
        ("pebble_throw", pebble_throw as _),
        ("pebble_uncaught", pebble_uncaught as _),
        ("pebble_spawn", pebble_spawn as _),
        ("pebble_join", pebble_join as _),
    ]
    .map(|(name, function)| (name, function as usize))
}

/// Runs a program with the arguments of C's `main`, and returns its exit status.
///
/// # Safety
/// `entry` must be compiled Pebble, and `arguments` hold `count` C strings. A process may call this once.
#[unsafe(no_mangle)]
unsafe extern "C" fn pebble_start(count: c_int, arguments: *const *const c_char, entry: Entry) -> c_int {
    // SAFETY: the caller promises a second string.
    let text = (count == 2).then(|| unsafe { CStr::from_ptr(*arguments.add(1)) });
    let argument = text.and_then(|text| text.to_str().ok()?.parse().ok());
    let argument = argument.unwrap_or_else(|| fail("the program takes one argument, an integer"));
    mmtk::memory_manager::initialize_collection(&HEAP, VMThread::UNINITIALIZED);
    start_thread(entry, std::ptr::null_mut(), argument).join().expect("a panic in the runtime aborts");
    if SETTINGS.prints_statistics {
        eprintln!("collections: {}\npeak heap bytes: {}", world::collections(), peak_bytes());
    }
    0
}

fn start_thread(entry: Entry, closure: Fields, argument: i64) -> JoinHandle<i64> {
    // The new thread counts as running, so nothing is collected before it has rooted the closure.
    let (thread, closure) = (Thread::attach(), AtomicPtr::new(closure));
    let run = move || {
        let closure = closure.load(Ordering::Relaxed);
        // SAFETY: `entry` is compiled Pebble, which catches what is thrown. The state is this thread's alone.
        unsafe {
            let result = thread.frames.with_roots([closure], |_| entry(thread, closure, argument));
            Thread::detach(thread);
            result
        }
    };
    let started = Builder::new().stack_size(STACK_BYTES).spawn(run);
    started.unwrap_or_else(|error| fail(format_args!("cannot start a thread: {error}")))
}

#[unsafe(no_mangle)]
extern "C" fn pebble_allocate(thread: &Thread, bytes: usize, _tag: usize) -> *mut u8 {
    thread.allocate(bytes)
}

#[unsafe(no_mangle)]
extern "C" fn pebble_poll(thread: &Thread) {
    thread.poll();
}

#[unsafe(no_mangle)]
extern "C" fn pebble_print(_: &Thread, number: i64) {
    writeln!(std::io::stdout(), "{number}").unwrap_or_else(|error| fail(format_args!("cannot print: {error}")));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn pebble_throw(thread: &Thread, error: i64) -> ! {
    thread.error.set(error);
    // SAFETY: the exception outlives the unwinding, and the thread's entry catches it at the latest.
    let reason = unsafe { _Unwind_RaiseException(thread.exception.get()) };
    fail(format_args!("cannot unwind the stack (reason {reason})"))
}

#[unsafe(no_mangle)]
extern "C" fn pebble_uncaught(_: &Thread, error: i64) -> ! {
    match error {
        _ if error == Fault::Nil as i64 => fail("nil was used as an object"),
        _ if error == Fault::OutOfBounds as i64 => fail("an index or a length is out of bounds"),
        _ if error == Fault::Division as i64 => fail("a division has no result"),
        _ => fail(format_args!("{error} was thrown and not caught")),
    }
}

#[unsafe(no_mangle)]
extern "C" fn pebble_spawn(_: &Thread, entry: Entry, closure: Fields) -> usize {
    let mut spawned = SPAWNED.lock().unwrap();
    spawned.push(Some(start_thread(entry, closure, 0)));
    spawned.len()
}

#[unsafe(no_mangle)]
extern "C" fn pebble_join(_: &Thread, number: usize) -> i64 {
    let handle = SPAWNED.lock().unwrap().get_mut(number.wrapping_sub(1)).and_then(Option::take);
    let handle = handle.unwrap_or_else(|| fail(format_args!("thread {number} was never spawned, or has been joined")));
    world::while_parked(|| handle.join()).expect("a panic in the runtime aborts")
}
