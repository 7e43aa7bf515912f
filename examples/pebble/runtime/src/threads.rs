//! Starting the program, and its further threads.

use std::ffi::{CStr, c_char, c_int};
use std::sync::Mutex;
use std::thread::{Builder, JoinHandle};

use juliair_heap::{Handle, Heap, Root, Thread};

use crate::{fail, settings, shadow_stack};

/// Programs recurse over their data.
const STACK_BYTES: usize = 256 << 20;

/// The compiled function at the bottom of a thread. It gets a closure to call, or else `main`'s argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Entry(unsafe extern "C" fn(&Thread, *mut u8, i64) -> i64);

impl juliair_heap::Abi for Entry {
    type Raw = Self;
}

impl juliair_heap::Argument<'_> for Entry {
    unsafe fn receive(raw: Self, _: &Thread) -> Self {
        raw
    }
}

static SPAWNED: Mutex<Vec<Option<JoinHandle<i64>>>> = Mutex::new(Vec::new());

/// Runs a program with the arguments of C's `main`, and returns its exit status.
///
/// # Safety
/// `entry` must be compiled Pebble, and `arguments` hold `count` C strings.
#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn pebble_start(count: c_int, arguments: *const *const c_char, entry: Entry) -> c_int {
    // SAFETY: the caller promises a second string.
    let text = (count == 2).then(|| unsafe { CStr::from_ptr(*arguments.add(1)) });
    let argument = text.and_then(|text| text.to_str().ok()?.parse().ok());
    let argument = argument.unwrap_or_else(|| fail("the program takes one argument, an integer"));
    let heap = settings::heap().start().unwrap_or_else(|error| fail(error));
    start(heap.clone(), entry, None, argument).join().expect("a panic in the runtime aborts");
    if settings::is_on("PEBBLE_STATS") {
        let done = heap.statistics();
        eprintln!("collections: {}", done.minor_collections + done.major_collections);
        eprintln!("peak heap bytes: {}", done.peak_bytes);
        eprintln!("major collections: {}", done.major_collections);
        eprintln!("allocated bytes: {}\ncopied bytes: {}", done.allocated_bytes, done.copied_bytes);
        eprintln!("pauses: {:.1?}\nlongest pause: {:.1?}", done.total_pause, done.longest_pause);
    }
    0
}

fn start(heap: Heap, Entry(entry): Entry, closure: Option<Root>, argument: i64) -> JoinHandle<i64> {
    let run = move |thread: &Thread| {
        shadow_stack::adopt(thread);
        let closure = closure.map_or_else(|| thread.null(), |closure| closure.get(thread)).to_raw();
        // SAFETY: `entry` is compiled Pebble, which roots its arguments and catches what is thrown.
        unsafe { entry(thread, closure, argument) }
    };
    let started = Builder::new().stack_size(STACK_BYTES).spawn(move || heap.attach(run));
    started.unwrap_or_else(|error| fail(format_args!("cannot start a thread: {error}")))
}

/// Returns the thread's number.
pub(crate) fn spawn(entry: Entry, closure: &Handle<'_>) -> usize {
    let started = start(closure.thread().heap().clone(), entry, Some(closure.to_root()), 0);
    let mut spawned = SPAWNED.lock().unwrap();
    spawned.push(Some(started));
    spawned.len()
}

pub(crate) fn join(thread: &Thread, number: usize) -> i64 {
    let handle = SPAWNED.lock().unwrap().get_mut(number.wrapping_sub(1)).and_then(Option::take);
    let handle = handle.unwrap_or_else(|| fail(format_args!("thread {number} was never spawned, or has been joined")));
    thread.blocking(|| handle.join()).expect("a panic in the runtime aborts")
}
