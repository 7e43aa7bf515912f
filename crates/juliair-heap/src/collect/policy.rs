//! How large the nursery is, and when a major collection is due.
//!
//! A small nursery stays in the cache, and a large one gives objects time to die. So it starts small, and grows only while
//! collections find much alive. The old spaces may grow by as much as is alive in them, which keeps the cost of major
//! collections in proportion to what is promoted.

const SMALLEST_NURSERY: usize = 1 << 20;
/// For each thread that allocates: twice its share of the live heap within these bounds, unless that is far larger.
const LARGEST_NURSERY: [usize; 2] = [4 << 20, 16 << 20];
/// The nursery grows if a collection's work is over one part in so many of what was allocated, and shrinks after
/// [`CALM_COLLECTIONS`] in a row with less than one in the second.
const BUSY_AND_CALM: [usize; 2] = [64, 1024];
const CALM_COLLECTIONS: u32 = 8;
const SMALLEST_GROWTH: usize = 8 << 20;
/// A program that promotes nothing still gets a major collection, after allocating so many times its old spaces. That
/// doubles from the first to the second while such collections free little.
const PATIENCE: [u64; 2] = [8, 64];

pub(super) struct Policy {
    limit: usize,
    is_full: bool,
    /// For each thread that allocates.
    nursery: usize,
    calm_collections: u32,
    live_bytes: usize,
    next_major: usize,
    allocated_since_major: u64,
    patience: u64,
}

impl Policy {
    pub(super) fn new(limit: Option<usize>) -> Self {
        let mut policy = Self {
            limit: limit.unwrap_or(usize::MAX),
            is_full: false,
            nursery: SMALLEST_NURSERY,
            calm_collections: 0,
            live_bytes: 0,
            next_major: 0,
            allocated_since_major: 0,
            patience: PATIENCE[0],
        };
        policy.note_major(0, 0);
        policy
    }

    /// Whether the old spaces may be so large.
    pub(super) fn allows(&self, old_bytes: usize) -> bool {
        old_bytes <= self.limit - self.limit / 16
    }

    pub(super) fn is_major_due(&self, old_bytes: usize) -> bool {
        old_bytes > self.next_major || self.is_out_of_patience(old_bytes)
    }

    fn is_out_of_patience(&self, old_bytes: usize) -> bool {
        self.allocated_since_major / self.patience > old_bytes.max(SMALLEST_GROWTH) as u64
    }

    /// 0 if the heap is full. Once compacted it must have more room than that, or it would soon be compacted again.
    pub(super) fn nursery_bytes(&mut self, old_bytes: usize, threads: usize, has_compacted: bool) -> usize {
        let room = self.limit.saturating_sub(old_bytes);
        self.is_full = room < self.limit / if has_compacted || self.is_full { 8 } else { 16 };
        if self.is_full { 0 } else { self.nursery.saturating_mul(threads).min(room / 2) }
    }

    pub(super) fn note_minor(&mut self, allocated: usize, work: usize, threads: usize) {
        self.allocated_since_major += allocated as u64;
        let [busy, calm] = BUSY_AND_CALM.map(|part| allocated / part);
        self.calm_collections = if work < calm { self.calm_collections + 1 } else { 0 };
        if work > busy {
            self.nursery *= 2;
        } else if self.calm_collections >= CALM_COLLECTIONS {
            (self.nursery, self.calm_collections) = (self.nursery / 2, 0);
        }
        let largest = (self.live_bytes / threads).saturating_mul(2).clamp(LARGEST_NURSERY[0], LARGEST_NURSERY[1]);
        self.nursery = self.nursery.clamp(SMALLEST_NURSERY, largest.max(self.live_bytes / 8 / threads));
    }

    /// Returns by how much the old spaces may now grow.
    pub(super) fn note_major(&mut self, live_bytes: usize, old_bytes: usize) -> usize {
        let was_in_vain = self.is_out_of_patience(live_bytes) && live_bytes >= self.live_bytes / 2;
        self.patience = if was_in_vain { (2 * self.patience).min(PATIENCE[1]) } else { PATIENCE[0] };
        // What sparse blocks waste is freed by the next major collection, so it brings that nearer.
        let wasted = old_bytes.saturating_sub(live_bytes);
        let growth = (live_bytes - wasted.min(live_bytes / 2)).max(SMALLEST_GROWTH);
        let growth = growth.min(self.limit.saturating_sub(old_bytes) / 4 * 3);
        (self.live_bytes, self.next_major, self.allocated_since_major) = (live_bytes, old_bytes + growth, 0);
        growth
    }
}
