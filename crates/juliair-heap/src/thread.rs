//! A thread's state, which compiled code reads and writes too.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::{MaybeUninit, offset_of};
use std::panic::{self, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, thread};

use juliair_runtime::FrameChain;

use crate::collect::Effort;
use crate::handle::HandleTable;
use crate::heap::Shared;
use crate::object::{Geometry, WORD, Young};
use crate::remembered::Remembered;
use crate::{Heap, Statistics, lock};

/// Where compiled code finds each part, in words.
pub(crate) mod position {
    pub(crate) const CURSOR: u32 = 1;
    pub(crate) const LIMIT: u32 = 2;
    pub(crate) const YOUNG_START: u32 = 3;
    pub(crate) const YOUNG_END: u32 = 4;
    pub(crate) const MUST_POLL: u32 = 5;
    pub(crate) const ARGUMENTS: u32 = 10;
}

/// Room for 256 arguments besides those in registers.
pub(crate) const ARGUMENT_BYTES: usize = 2048;

const _: () = {
    assert!(offset_of!(Thread, frames) == 0);
    assert!(offset_of!(Thread, cursor) == position::CURSOR as usize * WORD);
    assert!(offset_of!(Thread, limit) == position::LIMIT as usize * WORD);
    assert!(offset_of!(Thread, young_start) == position::YOUNG_START as usize * WORD);
    assert!(offset_of!(Thread, young_end) == position::YOUNG_END as usize * WORD);
    assert!(offset_of!(Thread, must_poll) == position::MUST_POLL as usize * WORD);
    assert!(offset_of!(Thread, own_words) == Thread::FIRST_OWN_WORD * WORD);
    assert!(offset_of!(Thread, arguments) == position::ARGUMENTS as usize * WORD);
};

thread_local! {
    /// Whether a heap's collections wait for this thread. It can come to the safepoints of only one state at a time.
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// One thread's use of a heap, from [`Heap::attach`]. Compiled functions take a pointer to it.
///
/// Each method that allocates may collect, and so move any object. [`Handle`](crate::Handle)s follow their objects.
#[repr(C)]
pub struct Thread {
    pub(crate) frames: FrameChain,
    /// The free part of its buffer in the nursery.
    pub(crate) cursor: Cell<usize>,
    pub(crate) limit: Cell<usize>,
    young_start: usize,
    young_end: usize,
    must_poll: AtomicBool,
    own_words: [Cell<usize>; 4],
    /// Compiled code passes arguments here, with no safepoint between the caller's store and the callee's load.
    arguments: UnsafeCell<[MaybeUninit<u8>; ARGUMENT_BYTES]>,

    pub(crate) heap: Heap,
    pub(crate) geometry: Geometry,
    pub(crate) handles: HandleTable,
    /// The objects of its [`Pinned`](crate::Pinned)s.
    pub(crate) pins: HandleTable,
    pub(crate) remembered: RefCell<Remembered>,
    /// Under stress, its safepoints since it last collected.
    safepoints: Cell<u32>,
    pub(crate) root_finder: Cell<Option<RootFinder>>,
}

/// See [`Thread::set_root_finder`].
pub(crate) type RootFinder = unsafe fn(&Thread, &mut dyn FnMut(*mut u8));

impl Thread {
    /// How many words of the state come before [`Thread::own_words`].
    pub const FIRST_OWN_WORD: usize = 6;

    pub(crate) fn run<T>(heap: &Heap, body: impl FnOnce(&Self) -> T) -> T {
        struct Detach<'a>(&'a Thread);
        impl Drop for Detach<'_> {
            fn drop(&mut self) {
                let shared = self.0.shared();
                lock(&shared.memory).take_over(self.0);
                shared.world.leave(self.0);
                IS_RUNNING.set(false);
            }
        }

        let Shared { young, geometry, stress, .. } = *heap.0;
        let thread = Self {
            frames: FrameChain::new(),
            cursor: Cell::new(0),
            limit: Cell::new(0),
            young_start: young.start,
            young_end: young.start + young.bytes,
            must_poll: AtomicBool::new(stress != 0),
            own_words: Default::default(),
            arguments: UnsafeCell::new([MaybeUninit::uninit(); ARGUMENT_BYTES]),
            heap: heap.clone(),
            geometry,
            handles: HandleTable::default(),
            pins: HandleTable::default(),
            remembered: RefCell::new(Remembered::new()),
            safepoints: Cell::new(0),
            root_finder: Cell::new(None),
        };
        assert!(
            !IS_RUNNING.replace(true),
            "this thread is attached to a heap already: use its `Thread`, or attach inside `Thread::blocking`"
        );
        heap.0.world.enter(&thread);
        let attached = Detach(&thread);
        body(attached.0)
    }

    /// The heap that it is attached to.
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// [`Heap::statistics`], but without the unused part of this thread's buffer among the allocated bytes.
    pub fn statistics(&self) -> Statistics {
        let all = self.heap.statistics();
        Statistics { allocated_bytes: all.allocated_bytes - (self.limit.get() - self.cursor.get()) as u64, ..all }
    }

    /// Four words for your runtime, such as a stack limit, which start as 0 and hold no references. Compiled code finds
    /// them with `GcBuilder::thread_word`, from [`Thread::FIRST_OWN_WORD`] on.
    pub fn own_words(&self) -> &[Cell<usize>; 4] {
        &self.own_words
    }

    /// Runs what may wait, such as input, a lock or a join, and lets other threads collect meanwhile. `call` is `Send` so
    /// that it cannot use this thread's handles.
    pub fn blocking<T>(&self, call: impl FnOnce() -> T + Send) -> T {
        struct Unpark<'a>(&'a Thread);
        impl Drop for Unpark<'_> {
            fn drop(&mut self) {
                self.0.shared().world.unpark();
                IS_RUNNING.set(true);
            }
        }
        IS_RUNNING.set(false);
        self.shared().world.park();
        let _unpark = Unpark(self);
        call()
    }

    /// Lets another thread collect, if one is waiting to. Call it in a long loop that does not allocate.
    #[inline]
    pub fn poll(&self) {
        if self.must_poll.load(Ordering::Relaxed) {
            self.reach_safepoint();
        }
    }

    #[cold]
    fn reach_safepoint(&self) {
        let period = self.shared().stress;
        self.safepoints.set(self.safepoints.get().wrapping_add(1));
        if period != 0 && self.safepoints.get() >= period {
            self.safepoints.set(0);
            self.collect_with(Effort::AsNeeded);
        } else {
            self.shared().world.give_way();
        }
    }

    /// Collects and compacts the whole heap, and gives the memory that is free back to the system.
    pub fn collect(&self) {
        while !self.collect_with(Effort::Compacting) {}
    }

    /// Collects the nursery, and the whole heap only if that is due.
    pub fn collect_young(&self) {
        while !self.collect_with(Effort::AsNeeded) {}
    }

    /// Returns false if another thread was first.
    fn collect_with(&self, effort: Effort) -> bool {
        let shared = self.shared();
        shared.world.stop(|threads| lock(&shared.memory).collect(shared, threads, effort, 0)).is_some()
    }

    /// `std::panic::catch_unwind` for a call of compiled code. It also forgets the frames that a panic has unwound. Until
    /// then they seem alive, so `call` should be that call alone: a destructor in it must not allocate, poll or block.
    ///
    /// # Errors
    /// The panic's payload.
    pub fn catch<T>(&self, call: impl FnOnce() -> T) -> thread::Result<T> {
        let saved = self.frames.save();
        // SAFETY: the frames that were linked before the call are of functions that have not returned.
        panic::catch_unwind(panic::AssertUnwindSafe(call)).inspect_err(|_| unsafe { self.frames.restore(saved) })
    }

    /// Has each collection ask `finder` for further roots of this thread, which stay where they are. It serves code that
    /// cannot reload its references, and makes collections slower.
    ///
    /// # Safety
    /// `finder` runs on any thread, while this one is at a safepoint. It must report only null, immediates and this heap's
    /// objects, and use nothing of the [`Thread`] but its own words.
    pub unsafe fn set_root_finder(&self, finder: unsafe fn(&Self, &mut dyn FnMut(*mut u8))) {
        self.root_finder.set(Some(finder));
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Shared {
        &self.heap.0
    }

    #[inline]
    pub(crate) fn young(&self) -> Young {
        Young { start: self.young_start, bytes: self.young_end - self.young_start }
    }

    pub(crate) fn ask_to_stop(&self, stop: bool) {
        self.must_poll.store(stop || self.shared().stress != 0, Ordering::Relaxed);
    }

    /// Ends its buffer, and returns how many bytes were left.
    pub(crate) fn drop_buffer(&self) -> usize {
        self.limit.take() - self.cursor.take()
    }

    /// Notes that `slot`, in an old object, holds a young one.
    #[inline]
    pub(crate) fn remember(&self, slot: usize) {
        if self.remembered.borrow_mut().insert(slot) {
            self.ask_for_collection();
        }
    }

    #[cold]
    fn ask_for_collection(&self) {
        self.remembered.borrow_mut().make_room();
        lock(&self.shared().memory).spaces.nursery.close(self.drop_buffer());
    }

    /// Empties the remembered slots into `take`.
    pub(crate) fn drain_remembered(&self, take: impl FnOnce(&[usize])) {
        let mut remembered = self.remembered.borrow_mut();
        take(remembered.slots());
        remembered.clear();
    }
}

/// No panic leaves the heap half changed.
impl panic::RefUnwindSafe for Thread {}
impl UnwindSafe for Thread {}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").field("heap", &self.heap).finish_non_exhaustive()
    }
}
