//! Instructions and phis.

use super::{Block, FastMath, Function, IntPredicate, List, Location, Metadata, MetadataKind, Ordering, Type, Value};

handle! {
    /// An instruction. A property that its opcode lacks reads as a neutral value, and is not set.
    pub Inst: Value
}

handle! {
    /// A phi, whose operands are its incoming values.
    pub Phi: Inst
}

bridged! { impl Inst {
    /// The block that holds the instruction, unless it was erased.
    pub fn try_block(self) -> Option<Block<'ir>> = jlir_inst_block;
    /// The next instruction of the block.
    pub fn next(self) -> Option<Inst<'ir>> = jlir_inst_next;
    /// The previous instruction of the block.
    pub fn previous(self) -> Option<Inst<'ir>> = jlir_inst_previous;
    /// Whether `other` comes later in the same block. After the block changes, the next call takes
    /// time in its length.
    pub fn comes_before(self, other: Inst<'ir>) -> bool = jlir_inst_comes_before;
    /// Whether the instruction ends a block.
    pub fn is_terminator(self) -> bool = jlir_inst_is_terminator;
    /// Whether the instruction may read memory.
    pub fn may_read_memory(self) -> bool = jlir_inst_may_read;
    /// Whether the instruction may write memory.
    pub fn may_write_memory(self) -> bool = jlir_inst_may_write;
    /// Whether the instruction may write memory, throw or not return.
    pub fn has_side_effects(self) -> bool = jlir_inst_has_side_effects;
    /// Whether a memory access or memory intrinsic is volatile.
    pub fn is_volatile(self) -> bool = jlir_inst_is_volatile;
    /// Sets whether a memory access is volatile.
    pub fn set_volatile(self, volatile: bool) = jlir_inst_set_volatile;
    /// The alignment of a memory access or `alloca`.
    pub fn alignment(self) -> u64 = jlir_inst_alignment;
    /// Sets that alignment, rounded down to a power of two.
    pub fn set_alignment(self, bytes: u64) = jlir_inst_set_alignment;
    /// The ordering of an access or fence; for `cmpxchg`, the one on success.
    pub fn ordering(self) -> Ordering = jlir_inst_ordering;
    /// Sets the ordering of a load or store.
    pub fn set_ordering(self, ordering: Ordering) = jlir_inst_set_ordering;
    /// Sets the synchronisation scope of an atomic operation, by a number below [`Module::sync_scope_count`](super::Module::sync_scope_count).
    pub fn set_sync_scope(self, scope: u8) = jlir_inst_set_sync_scope;
    /// Whether this is an atomic operation that synchronises only with its own thread's signal handlers.
    pub fn is_single_threaded(self) -> bool = jlir_inst_is_single_threaded;
    fn raw_predicate(self) -> u32 = jlir_inst_predicate;
    /// The fast-math flags.
    pub fn fast_math(self) -> FastMath = jlir_inst_fast_math;
    /// Adds fast-math flags.
    pub fn add_fast_math(self, flags: FastMath) = jlir_inst_set_fast_math;
    /// What an `alloca` allocates; its operand is the count.
    pub fn allocated_type(self) -> Option<Type<'ir>> = jlir_inst_allocated_type;
    /// Whether this is an `alloca` of constant size in the entry block.
    pub fn is_static_alloca(self) -> bool = jlir_inst_is_static_alloca;
    /// The indices of an `extractvalue` or `insertvalue`.
    pub fn indices(self) => List<u32> = jlir_inst_indices;
    /// The mask of a `shufflevector`, with -1 for a poison lane.
    pub fn shuffle_mask(self) => List<i32> = jlir_inst_shuffle_mask;
    /// Replaces the operand at `index`.
    pub fn set_operand(self, index: u32, value: Value<'ir>) = jlir_inst_set_operand;
    /// Makes every user use `value` instead.
    pub fn replace_uses_with(self, value: Value<'ir>) = jlir_inst_replace_uses;
    /// Moves the instruction to just before `next`.
    pub fn move_before(self, next: Inst<'ir>) = jlir_inst_move_before;
    fn try_split_block(self, name: &str) -> Option<Block<'ir>> = jlir_inst_split_block;
    /// The attached metadata of one kind.
    pub fn metadata(self, kind: MetadataKind) -> Option<Metadata<'ir>> = jlir_inst_metadata;
    /// Whether any metadata is attached, other than a source location.
    pub fn has_metadata(self) -> bool = jlir_inst_has_metadata;
    /// Attaches a node, or removes that kind of metadata.
    pub fn set_metadata(self, kind: MetadataKind, node: Option<Metadata<'ir>>) = jlir_inst_set_metadata;
    /// Attaches all the metadata of `other`, with its source location.
    pub fn copy_metadata(self, other: Inst<'ir>) = jlir_inst_copy_metadata;
    /// Attaches the metadata of `other` whose kinds LLVM does not define, and which so fits any instruction.
    pub fn copy_custom_metadata(self, other: Inst<'ir>) = jlir_inst_copy_custom_metadata;
    /// The source location.
    pub fn location(self) -> Option<Location<'ir>> = jlir_inst_debug_location;
    /// Sets the source location.
    pub fn set_location(self, location: Option<Location<'ir>>) = jlir_inst_set_debug_location;
}}

impl<'ir> Inst<'ir> {
    /// This handle as a plain instruction, whatever subclass it is reached from.
    #[inline]
    pub fn inst(self) -> Self {
        self
    }

    /// The block that holds the instruction.
    ///
    /// # Panics
    /// If it was erased.
    #[inline]
    #[track_caller]
    pub fn block(self) -> Block<'ir> {
        self.try_block().expect("the instruction was erased")
    }

    /// The function that holds the instruction.
    ///
    /// # Panics
    /// If it was erased.
    #[inline]
    #[track_caller]
    pub fn function(self) -> Function<'ir> {
        self.block().function()
    }

    /// Whether the instruction was erased.
    #[inline]
    pub fn is_erased(self) -> bool {
        self.try_block().is_none()
    }

    /// The source location with the calls that it was inlined at, as messages give it.
    pub fn source(self) -> Option<String> {
        crate::error::source_of(self)
    }

    /// How an `icmp` compares.
    pub fn int_predicate(self) -> Option<IntPredicate> {
        use IntPredicate::*;
        let raw = self.raw_predicate();
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].into_iter().find(|&predicate| predicate as u32 == raw)
    }

    /// In the entry block, moves the later `alloca`s of constant size before this instruction, so
    /// that they stay static if the block is split here. It takes time in the rest of the block.
    #[track_caller]
    pub fn hoist_static_allocas(self) {
        if self.function().entry() == Some(self.block()) {
            let later = std::iter::successors(self.next(), |inst| inst.next());
            later.filter(|inst| inst.is_static_alloca()).for_each(|alloca| alloca.move_before(self));
        }
    }

    /// Moves this instruction and all later ones to a new block, to which the old one branches.
    /// It takes time in the number moved, so split a long block from its end.
    ///
    /// # Panics
    /// If this is a phi, or its block has no terminator.
    #[track_caller]
    pub fn split_block(self, name: &str) -> Block<'ir> {
        self.try_split_block(name).expect("a block is split after its phis, and needs a terminator")
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Incoming<'ir>(Value<'ir>, Block<'ir>);

bridged! { impl Phi {
    fn incoming_list(self) => List<Incoming<'ir>> = jlir_phi_incoming;
    /// The block that the operand at `index` comes from.
    pub fn incoming_block(self, index: u32) -> Option<Block<'ir>> = jlir_phi_incoming_block;
    /// Adds the value that flows in from a block.
    pub fn add_incoming(self, value: Value<'ir>, from: Block<'ir>) = jlir_phi_add_incoming;
}}

impl<'ir> Phi<'ir> {
    /// Each incoming value with the block that it comes from.
    #[inline]
    pub fn incoming(self) -> impl ExactSizeIterator<Item = (Value<'ir>, Block<'ir>)> {
        self.incoming_list().into_iter().map(|Incoming(value, block)| (value, block))
    }
}
