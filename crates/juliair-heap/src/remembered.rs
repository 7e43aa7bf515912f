//! The slots of old objects in which one thread has stored a young one.

/// How many it gathers before it asks for a collection.
const USUAL_SLOTS: usize = 1 << 18;
const RECENT_SLOTS: usize = 1 << 10;

pub(crate) struct Remembered {
    slots: Vec<usize>,
    most: usize,
    /// Some of `slots`, by their low bits. A program tends to write the same few again and again.
    recent: Box<[usize; RECENT_SLOTS]>,
}

impl Remembered {
    pub(crate) fn new() -> Self {
        Self { slots: Vec::new(), most: USUAL_SLOTS, recent: Box::new([0; RECENT_SLOTS]) }
    }

    /// Some may be there twice.
    pub(crate) fn slots(&self) -> &[usize] {
        &self.slots
    }

    /// Returns whether there are now so many that a collection is due.
    #[inline]
    pub(crate) fn insert(&mut self, slot: usize) -> bool {
        let recent = &mut self.recent[slot / size_of::<usize>() % RECENT_SLOTS];
        if std::mem::replace(recent, slot) == slot {
            return false;
        }
        self.slots.push(slot);
        self.slots.len() >= self.most
    }

    /// A barrier cannot collect, and a loop may store the same young objects for ever. So those that still come are kept once.
    #[cold]
    pub(crate) fn make_room(&mut self) {
        if self.most > USUAL_SLOTS {
            self.slots.sort_unstable();
            self.slots.dedup();
        }
        self.most = 2 * self.slots.len().max(USUAL_SLOTS);
    }

    pub(crate) fn clear(&mut self) {
        if !self.slots.is_empty() {
            self.recent.fill(0);
            self.slots.clear();
            self.slots.shrink_to(USUAL_SLOTS);
            self.most = USUAL_SLOTS;
        }
    }
}
