//! The constructs that a program may have, and the choice of them for each program.

use clap::ValueEnum;
use juliair_core::dialect::{Behaviour, Collector, Dialect, Version};

use crate::dice::Dice;

/// A construct that programs may be generated without.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Feature {
    /// Edges between any two blocks of a graph, not only back to its first
    Irreducible,
    /// Blocks that nothing jumps to
    Unreachable,
    /// Pointers into objects
    Derived,
    /// Pointers from julia.gc_loaded
    Loaded,
    /// Vectors of objects
    Vectors,
    /// Vectors of derived pointers, and gathers through them
    DerivedVectors,
    /// Lanes chosen at run time
    VariableLanes,
    /// Structs and arrays that hold objects
    Aggregates,
    /// Objects in allocas
    StackRoots,
    /// Allocas of objects that are aligned above 16 bytes
    OverAligned,
    /// Selects and phis of allocas that hold objects
    AllocaChoices,
    /// Results through sret and returned roots
    Sret,
    /// Preserve regions
    Preserve,
    /// Preserve regions that do not end on every path, or that use an address taken before them
    LoosePreserve,
    /// Stores to fields, with their write barriers
    Barriers,
    /// Immutable fields and constant globals
    Immutables,
    /// Atomic and volatile accesses
    Atomics,
    /// Allocations with fields that hold objects
    Nodes,
    /// Allocations of plain bits
    Cells,
    /// Fields that stay null across a safepoint before they are set
    LateFields,
    /// Exception handlers
    Setjmp,
    /// invoke, landingpad and resume
    Invoke,
    /// musttail calls
    Musttail,
    /// Safepoint polls, GC transitions, julia.call, julia.typeof and callee-rooted arguments
    Intrinsics,
    /// julia.atomicmodify, from Julia 1.13
    AtomicModify,
    /// Bundles that zero a new object, from Julia 1.13
    Zeroing,
    /// The GC stack as a parameter, from Julia 1.13
    GcStackParameter,
    /// julia.gc_alloc_memory, from Julia 1.14
    Memory,
    /// Cancellation points, from Julia 1.14
    Cancellation,
    /// Loops of a few turns
    CountedLoops,
    /// Writes to objects, and calls, in a try block that may throw
    TryWrites,
    /// Thrown objects, which the runtime keeps
    ThrownObjects,
    /// Allocas whose type says where their references lie, among numbers or not
    StackStructs,
    /// Allocas of plain bytes, which get references by plain stores alone
    UntypedStack,
    /// Lifetime markers on both of those
    Lifetimes,
    /// Allocations with the layouts of stack structs
    Records,
    /// memcpy and memmove of references, between any of objects and stack memory
    Copies,
    /// Such copies of one reference to or from a stack struct, which LLVM turns into copies of an integer
    WordCopies,
    /// Masked, compressing and scattering writes of references, and the reads that match them
    MaskedAccesses,
    /// cmpxchg and atomicrmw of references in stack structs and records
    Exchanges,
    /// Accesses to those through a select or phi of addresses, or at a variable offset
    AddressChoices,
    /// byval parameters, which their function overwrites
    Byval,
    /// Addresses of stack structs that pass through memory, an integer or a callee
    StackAddresses,
    /// Callees that write references to their caller's stack structs
    CalleeWrites,
    /// Callees that collect after they store a reference among their caller's numbers
    MixedCalleeWrites,
    /// Callees that fill their caller's stack struct just before they return
    OutParameters,
    /// Records that are zeroed, live across a safepoint, and are then overwritten
    DirtyCells,
    /// Stack structs that a loop may or may not fill, on a stack full of freed objects' addresses
    DirtyStacks,
    /// Allocators with Julia's attributes, by which they seem not to touch the heap
    Allocators,
    /// Gathers and masked loads of pointers, whose other lanes come from other objects
    Gathers,
    /// llvm.vector.insert, extract, reverse, splice and the interleaves, on pointers
    LaneIntrinsics,
    /// Scalable vectors of pointers into one object, and loops that the vectoriser gives such vectors
    Scalable,
    /// Scalable vectors of one object that live across safepoints
    ScalableObjects,
    /// Raw addresses that are used before the next safepoint, with no preserve region
    BareAddresses,
    /// Accesses to cells by types that have padding
    Padding,
    /// Large objects in each frame of a deep recursion
    Recursion,
    /// Comparisons of the addresses of objects, most of which have no size
    Identity,
    /// musttail calls that pass any object, where callees root their arguments
    TailArguments,
    /// Gathers of pointers to memory that objects own
    LoadedGathers,
    /// Families of small functions that are given new objects, write and compare them, and return them
    Routines,
    /// Those objects hold the address of such a function, which is called and overwritten
    Closures,
    /// They escape to the runtime, which changes them and hands them back
    KeptParcels,
    /// Routines and the users of buffers throw, to a setjmp or a landing pad of one of their callers
    Raises,
    /// Weak and linkonce routines, for which another is linked
    Replaceable,
    /// Functions that take a derived pointer to a routine's object
    DerivedArguments,
    /// Routines have the convention tailcc and jump to each other, and loops of such jumps must not grow the stack
    TailCalls,
    /// A weak reference to what only an object holds that is passed or returned
    WeakReferences,
    /// Temporaries of variable size, for a custom collector
    Buffers,
    /// The same as a Memory, from Julia 1.12
    MemoryBuffers,
}

impl Feature {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn works_with(self, collector: &Collector) -> bool {
        match self {
            // These need Julia's runtime, or a pass that `LowerGc` does not run.
            Self::AtomicModify | Self::GcStackParameter | Self::Memory | Self::Cancellation => false,
            Self::MemoryBuffers => false,
            Self::Preserve | Self::LoosePreserve | Self::Identity | Self::DerivedArguments => collector.can_pin(),
            // Copying each large object at each safepoint would exhaust a heap that reuses nothing.
            Self::Recursion => !collector.moves_objects(),
            Self::Loaded | Self::LoadedGathers => !collector.moves_objects(),
            Self::TailArguments => collector.callee_roots_arguments(),
            _ => true,
        }
    }

    pub fn exists_in(self, dialect: Dialect) -> bool {
        match self {
            Self::AtomicModify => dialect.has(Behaviour::HAS_ATOMIC_MODIFY),
            Self::MemoryBuffers => dialect.version() >= Version::V1_12,
            Self::Zeroing => dialect.version() >= Version::V1_13,
            Self::GcStackParameter => dialect.has(Behaviour::GCSTACK_ATTRIBUTE),
            Self::Memory => dialect.has(Behaviour::OPTIMISES_MEMORY_ALLOCATIONS),
            Self::Cancellation => dialect.has(Behaviour::HAS_RESET_REGIONS),
            _ => true,
        }
    }
}

/// What a campaign aims at.
#[derive(clap::Args)]
pub struct Selection {
    /// Constructs to leave out
    #[arg(long, value_name = "CONSTRUCTS", value_delimiter = ',')]
    without: Vec<Feature>,
    /// Constructs that every program has, and more often than the others
    #[arg(long, value_name = "CONSTRUCTS", value_delimiter = ',', hide_possible_values = true)]
    with: Vec<Feature>,
    /// The same, and no others
    #[arg(long, value_name = "CONSTRUCTS", value_delimiter = ',', hide_possible_values = true)]
    only: Vec<Feature>,
}

impl Selection {
    pub fn favours(&self, feature: Feature) -> bool {
        self.with.contains(&feature) || self.only.contains(&feature)
    }

    /// With only some of the features, each is frequent enough to meet itself and the others.
    pub fn choose(&self, mut dice: Dice, exists: impl Fn(Feature) -> bool) -> Vec<Feature> {
        let percentage = dice.pick(&[20, 35, 55]);
        let mut features = Vec::new();
        for &feature in Feature::value_variants() {
            // Several others mean nothing without routines.
            let percentage = if feature == Feature::Routines { 60 } else { percentage };
            let is_drawn = dice.below(100) < percentage && self.only.is_empty();
            // This one only says whether gathers may have a kind of element.
            let is_drawn = is_drawn || feature == Feature::LoadedGathers && features.contains(&Feature::Gathers);
            if (is_drawn || self.favours(feature)) && exists(feature) && !self.without.contains(&feature) {
                features.push(feature);
            }
        }
        features
    }
}
