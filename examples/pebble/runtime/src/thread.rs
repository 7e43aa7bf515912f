//! One thread's state, which every compiled function receives as its first argument.

use std::cell::{Cell, UnsafeCell};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use juliair_runtime::FrameChain;
use mmtk::util::alloc::{BumpPointer, ImmixAllocator};
use mmtk::util::{Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread};
use mmtk::{AllocationSemantics, Mutator, memory_manager};

use crate::binding::{HEAP, Pebble};
use crate::entries::Exception;
use crate::object::{WORD, reference_to};
use crate::settings::SETTINGS;
use crate::{shadow_stack, stress, world};

/// Where compiled code finds the parts of a thread's state.
pub mod offsets {
    use std::mem::offset_of;

    use super::Thread;

    pub const FRAMES: u32 = offset_of!(Thread, frames) as u32;
    pub const CURSOR: u32 = (offset_of!(Thread, buffer) + offset_of!(super::BumpPointer, cursor)) as u32;
    pub const LIMIT: u32 = (offset_of!(Thread, buffer) + offset_of!(super::BumpPointer, limit)) as u32;
    pub const MUST_POLL: u32 = offset_of!(Thread, must_poll) as u32;
    pub const ERROR: u32 = offset_of!(Thread, error) as u32;
    pub const SHADOW_STACK: u32 = offset_of!(Thread, shadow_stack) as u32;
}

#[repr(C)]
pub struct Thread {
    pub(crate) frames: FrameChain,
    /// MMTk's buffer, lent to compiled code. It stays empty under stress.
    buffer: Cell<BumpPointer>,
    must_poll: AtomicBool,
    /// The number that was thrown last.
    pub(crate) error: Cell<i64>,
    /// The address of this thread's `llvm_gc_root_chain`, if the program has one.
    shadow_stack: Cell<*const *const shadow_stack::Entry>,
    pub(crate) exception: UnsafeCell<Exception>,
    mutator: Cell<*mut Mutator<Pebble>>,
}

// SAFETY: while a thread runs, others touch only `must_poll`. The lock in `world` orders the rest.
unsafe impl Sync for Thread {}

impl Thread {
    /// A state that counts as running: no collection starts until it reaches a safepoint.
    pub(crate) fn attach() -> &'static Self {
        let thread = &*Box::leak(Box::new(Self {
            frames: FrameChain::new(),
            buffer: Cell::default(),
            must_poll: AtomicBool::new(false),
            error: Cell::new(0),
            shadow_stack: Cell::new(ptr::null()),
            exception: UnsafeCell::default(),
            mutator: Cell::new(ptr::null_mut()),
        }));
        thread.mutator.set(Box::into_raw(memory_manager::bind_mutator(&HEAP, thread.handle())));
        world::enter(thread);
        thread
    }

    /// # Safety
    /// `thread` must be from [`Thread::attach`], running, and never used again.
    pub(crate) unsafe fn detach(thread: *const Self) {
        // SAFETY: both were boxes. Once the thread has left the world, nothing else refers to them.
        unsafe {
            memory_manager::destroy_mutator(&mut *(*thread).mutator());
            world::leave(&*thread);
            drop(Box::from_raw((*thread).mutator()));
            drop(Box::from_raw(thread.cast_mut()));
        }
    }

    pub(crate) fn handle(&self) -> VMMutatorThread {
        VMMutatorThread(VMThread(OpaquePointer::from_address(Address::from_ref(self))))
    }

    pub(crate) fn of(handle: VMMutatorThread) -> &'static Self {
        // SAFETY: MMTk has only the handles of attached threads.
        unsafe { handle.0.0.to_address().as_ref() }
    }

    pub(crate) fn mutator(&self) -> *mut Mutator<Pebble> {
        self.mutator.get()
    }

    pub(crate) fn ask_to_stop(&self, stop: bool) {
        self.must_poll.store(stop || SETTINGS.is_stressed, Ordering::Relaxed);
    }

    /// A collection takes every buffer back.
    pub(crate) fn forget_buffer(&self) {
        self.buffer.take();
    }

    /// # Safety
    /// The thread must be stopped.
    pub(crate) unsafe fn roots(&self) -> Vec<ObjectReference> {
        // SAFETY: a stopped thread's frames stay as they are.
        let (frames, shadow) =
            unsafe { (self.frames.roots(), self.shadow_stack.get().as_ref().map(|&head| shadow_stack::roots(head))) };
        frames.map(|root| root.as_ptr()).chain(shadow.into_iter().flatten()).filter_map(reference_to).collect()
    }

    pub(crate) fn poll(&self) {
        if SETTINGS.is_stressed {
            HEAP.handle_user_collection_request(self.handle(), true, true);
        } else {
            world::while_parked(|| {});
        }
    }

    /// A zeroed cell, for when the buffer has no room.
    pub(crate) fn allocate(&self, bytes: usize) -> *mut u8 {
        let is_large = bytes >= HEAP.get_plan().constraints().max_non_los_default_alloc_bytes;
        let semantics = if is_large { AllocationSemantics::Los } else { AllocationSemantics::Default };
        if SETTINGS.is_stressed {
            self.poll();
        } else {
            self.swap_buffers();
        }
        // SAFETY: the mutator is this thread's. MMTk itself lends it to the collector while `alloc` waits.
        let mutator = unsafe { &mut *self.mutator() };
        let cell = memory_manager::alloc(mutator, bytes, WORD, 0, semantics);
        let object = ObjectReference::from_raw_address(cell).expect("running out of memory ends the program");
        // For small objects this does nothing, so the inline path can leave it out.
        memory_manager::post_alloc(mutator, object, bytes, semantics);
        if SETTINGS.is_stressed {
            stress::watch(object);
        } else {
            self.swap_buffers();
        }
        cell.to_mut_ptr()
    }

    /// Moves the buffer between compiled code and MMTk. The other side is left with an empty one.
    fn swap_buffers(&self) {
        // SAFETY: the mutator is this thread's, and the plan's default allocator is Immix's.
        let allocator: &mut ImmixAllocator<Pebble> =
            unsafe { (*self.mutator()).allocator_impl_mut_for_semantic(AllocationSemantics::Default) };
        allocator.bump_pointer = self.buffer.replace(allocator.bump_pointer);
    }
}
