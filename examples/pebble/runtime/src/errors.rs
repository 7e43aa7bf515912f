//! Throwing Pebble's errors, which are numbers.

use std::cell::UnsafeCell;
use std::ffi::c_int;

use juliair_heap::Thread;

use crate::fail;

/// Which of a thread's own words holds the number that was thrown last.
pub const ERROR_WORD: usize = 0;

/// The numbers that the language itself throws.
#[derive(Clone, Copy)]
pub enum Fault {
    Nil = -1,
    OutOfBounds = -2,
    Division = -3,
    OutOfMemory = -4,
}

/// The unwinder's `_Unwind_Exception`. To C++'s personality it is foreign, and `catch ptr null` takes it.
#[repr(C, align(16))]
struct Exception([u64; 4]);

unsafe extern "C-unwind" {
    fn _Unwind_RaiseException(exception: *mut Exception) -> c_int;
}

thread_local! {
    static EXCEPTION: UnsafeCell<Exception> = const { UnsafeCell::new(Exception([0; 4])) };
}

pub(crate) fn throw(thread: &Thread, error: i64) -> ! {
    thread.own_words()[ERROR_WORD].set(error as usize);
    // SAFETY: the exception outlives the unwinding, and the thread's entry catches it at the latest.
    let reason = unsafe { _Unwind_RaiseException(EXCEPTION.with(UnsafeCell::get)) };
    fail(format_args!("cannot unwind the stack (reason {reason})"))
}

pub(crate) extern "C-unwind" fn throw_out_of_memory(thread: &Thread) -> ! {
    throw(thread, Fault::OutOfMemory as i64)
}

pub(crate) fn report(error: i64) -> ! {
    match error {
        _ if error == Fault::Nil as i64 => fail("nil was used as an object"),
        _ if error == Fault::OutOfBounds as i64 => fail("an index or a length is out of bounds"),
        _ if error == Fault::Division as i64 => fail("a division has no result"),
        _ if error == Fault::OutOfMemory as i64 => fail("the heap is full: raise PEBBLE_HEAP_MB, if it is set"),
        _ => fail(format_args!("{error} was thrown and not caught")),
    }
}
