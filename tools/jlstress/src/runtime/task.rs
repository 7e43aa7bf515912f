//! The one task, its thread's state, and its chain of GC frames.
//!
//! The layout is Julia 1.12's, so that Julia's own passes can lower for it too. Other dialects get it as a profile.

use std::cell::Cell;
use std::ptr;

use juliair_core::Runtime;
use juliair_core::dialect::{Collector, Dialect, DialectError, Fact, PoolClass, Profile};
use rustc_hash::FxHashSet;

use super::custom::STATE_WORDS;
use super::heap::{Address, Fault};

pub const GCSTACK: usize = 152;
pub const PTLS: usize = 168;
pub const SAFEPOINT: usize = 16;
pub const HANDLER_BYTES: usize = 264;
const RESET_CONTEXT: usize = 192;
/// Where a reset context holds the innermost frame, and the buffer of setjmp.
pub const SAVED_CHAIN: usize = 8;
pub const SAVED_REGISTERS: usize = 24;
const GC_STATE: usize = 25;
const GC_STATE_SAFE: u8 = 2;
/// No generated function has more roots, so a larger count is not a frame's.
const MOST_ROOTS: u64 = 10_000;
/// The low bits of that count in a frame of Julia's whose slots hold the addresses of roots, and in a custom collector's
/// that has a prefix.
const FLAGGED: u64 = 1;
/// What a task of Julia 1.10 has.
const STACK_BYTES: u64 = 4 << 20;

/// This runtime, as the passes need to know it.
pub fn describe(dialect: Dialect) -> Result<Runtime, DialectError> {
    let facts = [
        (Fact::TaskGcstack, GCSTACK),
        (Fact::TaskWorldAge, 160),
        (Fact::TaskPtls, PTLS),
        (Fact::TaskEh, 184),
        (Fact::TaskResetCtx, RESET_CONTEXT),
        (Fact::ResetCtxSize, 224),
        (Fact::ResetCtxAlign, 8),
        (Fact::ResetCtxGcstack, SAVED_CHAIN),
        (Fact::ResetCtxEh, 16),
        (Fact::ResetCtxMctx, SAVED_REGISTERS),
        (Fact::TlsSafepoint, SAFEPOINT),
        (Fact::TlsGcState, GC_STATE),
        (Fact::HandlerSize, HANDLER_BYTES),
    ];
    let pools = (0..16).map(|index| PoolClass::new(16 * index + 8, 360 + 48 * index, 16 * index + 16));
    let profile = Profile::default().with_pools(pools);
    let profile =
        facts.into_iter().try_fold(profile, |profile, (fact, bytes)| profile.with_fact(fact, bytes as i64))?;
    Ok(Runtime::new(dialect).with_profile(profile))
}

type Words = Box<[Cell<u64>]>;

pub struct Task {
    fields: Words,
    thread_state: Words,
    /// Where the fields hold the innermost frame.
    chain: usize,
    /// Whether each frame lies below the one before. LLVM may inline a custom collector's functions once they have frames.
    are_frames_ordered: bool,
    has_prefixes: bool,
}

impl Task {
    pub fn new(safepoint_page: Address) -> Self {
        let [fields, thread_state]: [Words; 2] = [(); 2].map(|()| vec![Cell::new(0); 32].into());
        fields[PTLS / 8].set(thread_state.as_ptr().expose_provenance() as Address);
        thread_state[SAFEPOINT / 8].set(safepoint_page);
        Self { fields, thread_state, chain: GCSTACK, are_frames_ordered: true, has_prefixes: false }
    }

    /// Readies it for a program. A custom collector has the first fields for its thread's state.
    pub fn reset(&mut self, collector: Option<&Collector>) {
        self.fields[..STATE_WORDS as usize].iter().for_each(|word| word.set(0));
        self.chain = collector.map_or(GCSTACK, |collector| collector.frame_chain() as usize);
        self.are_frames_ordered = collector.is_none();
        self.has_prefixes = collector.is_some_and(Collector::callee_roots_arguments);
    }

    pub fn start(&self) -> Address {
        self.fields.as_ptr().expose_provenance() as Address
    }

    /// The field that has the byte at `offset`.
    pub fn word(&self, offset: u32) -> &Cell<u64> {
        &self.fields[offset as usize / 8]
    }

    /// Holds the innermost frame.
    pub fn chain(&self) -> &Cell<u64> {
        &self.fields[self.chain / 8]
    }

    /// Holds the context of the open reset region, or 0.
    pub fn reset_context(&self) -> &Cell<u64> {
        &self.fields[RESET_CONTEXT / 8]
    }

    pub fn pgcstack(&self) -> Address {
        self.start() + GCSTACK as Address
    }

    pub fn thread_state(&self) -> Address {
        self.fields[PTLS / 8].get()
    }

    pub fn is_gc_safe(&self) -> bool {
        self.thread_state[GC_STATE / 8].get().to_le_bytes()[GC_STATE % 8] == GC_STATE_SAFE
    }

    /// The slots that are not null, given that the frames all lie on this thread's stack below `stack_base`.
    pub fn slots(&self, stack_base: Address) -> Result<Vec<Slot>, Fault> {
        let mut slots = Vec::new();
        let top = ptr::from_ref(&slots).addr() as Address;
        if stack_base.saturating_sub(top) > STACK_BYTES {
            return Err(format!("it needs more than {} MiB of stack", STACK_BYTES >> 20));
        }
        let on_stack = |address: Address, lowest: Address| {
            if !(lowest..stack_base).contains(&address) || !address.is_multiple_of(8) {
                return Err("the chain holds a frame that is not on the stack any more".to_owned());
            }
            Ok(Slot { address, is_pinned: false })
        };
        let (mut lowest, mut frame) = (top, self.chain().get());
        let mut seen = FxHashSet::default();
        while frame != 0 {
            let word = |index: u64| on_stack(frame.saturating_add(8 * index), lowest);
            let (encoded_count, previous) = (word(0)?.get(), word(1)?.get());
            let (count, is_flagged) = (encoded_count / 4, encoded_count % 4 == FLAGGED);
            let (ranges, pinned) =
                if is_flagged && self.has_prefixes { (word(2)?.get(), word(3)?.get()) } else { (0, 0) };
            if encoded_count % 4 > FLAGGED || count.max(ranges).max(pinned) > MOST_ROOTS {
                return Err("a frame's count of roots is corrupt".to_owned());
            }
            for range in 0..ranges {
                let (start, length) = (word(4 + 2 * range)?.get(), word(5 + 2 * range)?.get());
                for index in 0..length.min(MOST_ROOTS) {
                    slots.push(on_stack(start.saturating_add(8 * index), top)?);
                }
            }
            let first = if is_flagged && self.has_prefixes { 2 + 2 * ranges } else { 0 };
            for index in first..count {
                let slot = Slot { is_pinned: index < first + pinned, ..word(2 + index)? };
                let is_indirect = is_flagged && !self.has_prefixes && slot.get() != 0;
                slots.push(if is_indirect { on_stack(slot.get(), top)? } else { slot });
            }
            if self.are_frames_ordered {
                lowest = frame + 16;
            } else if !seen.insert(frame) {
                return Err("the chain of frames is a cycle".to_owned());
            }
            frame = previous;
        }
        slots.retain(|slot| slot.get() != 0);
        Ok(slots)
    }
}

/// An aligned word of this thread's stack, in a frame of a caller, that holds a root.
#[derive(Clone, Copy)]
pub struct Slot {
    address: Address,
    pub is_pinned: bool,
}

impl Slot {
    pub fn get(self) -> Address {
        // SAFETY: see the type's comment. No slot outlasts the safepoint that found it.
        unsafe { ptr::with_exposed_provenance::<u64>(self.address as usize).read_volatile() }
    }

    pub fn set(self, object: Address) {
        // SAFETY: as above.
        unsafe { ptr::with_exposed_provenance_mut::<u64>(self.address as usize).write_volatile(object) }
    }
}
