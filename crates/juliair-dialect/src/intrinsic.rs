//! The functions and address spaces that make LLVM IR Julia's.

/// The address spaces in which pointers mean something to the collector.
pub mod address_space {
    /// A pointer to the start of a collected object.
    pub const TRACKED: u32 = 10;
    /// A pointer into a collected object, which keeps that object alive.
    pub const DERIVED: u32 = 11;
    /// An argument that the callee roots, so that the caller need not.
    pub const CALLEE_ROOTED: u32 = 12;
    /// A pointer to memory that a collected object owns, which keeps that object alive.
    pub const LOADED: u32 = 13;

    /// Whether `space` is one of the four above.
    #[inline]
    pub const fn is_special(space: u32) -> bool {
        TRACKED <= space && space <= LOADED
    }
}

/// Where a `Memory` that holds its own data starts it, on every target: after its length and data
/// pointer, padded so that the data is aligned.
pub const MEMORY_DATA_OFFSET: u64 = 16;

macro_rules! intrinsics {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// A function of Julia's dialect that passes recognise by name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Intrinsic {
            $($(#[$doc])+ $variant,)+
        }

        impl Intrinsic {
            /// Every intrinsic.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The function's name in IR.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            /// The intrinsic that a function of this name is.
            #[inline]
            pub fn from_name(name: &[u8]) -> Option<Self> {
                $(if name == $name.as_bytes() {
                    return Some(Self::$variant);
                })+
                None
            }
        }
    };
}

intrinsics! {
    /// Returns the address of the current task's frame chain.
    GetPgcstack = "julia.get_pgcstack",
    /// The same in a function that C may call, where the thread may have no task yet.
    GetPgcstackOrNew = "julia.get_pgcstack_or_new",
    /// Allocates an object: task, size, type tag.
    GcAllocObj = "julia.gc_alloc_obj",
    /// Allocates a `Memory`: task, bytes, type, length, whether to zero it.
    GcAllocMemory = "julia.gc_alloc_memory",
    /// Allocates an object whose tag the caller stores: thread state, size and, if any, the tag.
    GcAllocBytes = "julia.gc_alloc_bytes",
    /// Returns an object's type tag.
    Typeof = "julia.typeof",
    /// Returns an object's address as an untracked pointer.
    PointerFromObjref = "julia.pointer_from_objref",
    /// Ties an untracked pointer to the object that owns its memory.
    GcLoaded = "julia.gc_loaded",
    /// Returns its argument, an object, in a way that the optimiser cannot see through.
    Blackbox = "julia.blackbox",
    /// Opens a region in which its operands stay alive.
    GcPreserveBegin = "llvm.julia.gc_preserve_begin",
    /// Closes that region.
    GcPreserveEnd = "llvm.julia.gc_preserve_end",
    /// Does nothing; late lowering deletes it.
    GcRootFlush = "julia.gcroot_flush",
    /// Announces that children were stored into a parent.
    WriteBarrier = "julia.write_barrier",
    /// The same from Julia 1.14 on.
    ObjectWriteBarrier = "julia.object_write_barrier",
    /// A barrier that also names each slot, as a derived pointer.
    FieldWriteBarrier = "julia.field_write_barrier.p11",
    /// A barrier that also names each slot, as a loaded pointer.
    LoadedFieldWriteBarrier = "julia.field_write_barrier.p13",
    /// Calls a function as `f(F, arguments, count)`.
    Call = "julia.call",
    /// Calls a function as `f(F, arguments, count, extra)`, where `extra` is given first.
    Call2 = "julia.call2",
    /// Like `julia.call`, but `F` is a derived pointer.
    Call3 = "julia.call3",
    /// Polls for a collection by reading the given page.
    Safepoint = "julia.safepoint",
    /// Creates a frame of the given number of slots.
    NewGcFrame = "julia.new_gc_frame",
    /// Links a frame into the task's chain.
    PushGcFrame = "julia.push_gc_frame",
    /// Unlinks a frame.
    PopGcFrame = "julia.pop_gc_frame",
    /// Returns the address of a frame's slot.
    GetGcFrameSlot = "julia.get_gc_frame_slot",
    /// Adds an old object to the remembered set.
    QueueGcRoot = "julia.queue_gc_root",
    /// Enters an exception handler, and returns again when it catches.
    ExceptEnter = "julia.except_enter",
    /// Marks where a task may be cancelled.
    CancellationPoint = "julia.cancellation_point",
}

impl Intrinsic {
    /// Whether this is a write barrier of any dialect. Its first argument is the parent.
    pub const fn is_write_barrier(self) -> bool {
        matches!(self, Self::WriteBarrier | Self::ObjectWriteBarrier) || self.is_field_barrier()
    }

    /// Whether this calls a function in Julia's generic convention.
    pub const fn is_generic_call(self) -> bool {
        matches!(self, Self::Call | Self::Call2 | Self::Call3)
    }

    /// Whether this is a barrier whose arguments after the parent are pairs of slot and child.
    pub const fn is_field_barrier(self) -> bool {
        matches!(self, Self::FieldWriteBarrier | Self::LoadedFieldWriteBarrier)
    }
}
