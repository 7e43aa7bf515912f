//! Whether a barrier that must see every store has seen them.
//!
//! The references in each object are noted at each safepoint. One that differs at the next needs a call in between.

use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::{Address, Fault};

pub struct FieldLog {
    /// Whether the barrier comes before its store, and so reads the old value.
    is_before: bool,
    /// What each field held at the last safepoint.
    fields: FxHashMap<Address, Address>,
    /// Each field that a barrier has named since, with what it held then.
    seen: FxHashSet<(Address, Address)>,
}

impl FieldLog {
    pub fn new(is_before: bool) -> Self {
        Self { is_before, fields: FxHashMap::default(), seen: FxHashSet::default() }
    }

    pub fn see(&mut self, field: Address, content: Address) {
        self.seen.insert((field, content));
    }

    /// Takes each reference field of the live objects, with what it holds.
    pub fn check(&mut self, fields: FxHashMap<Address, Address>) -> Result<(), Fault> {
        for (&field, &new) in &fields {
            let Some(&old) = self.fields.get(&field).filter(|&&old| old != new) else { continue };
            if self.is_before && !self.seen.contains(&(field, old)) {
                return Err("a field has changed, and no barrier saw its old value".to_owned());
            }
            if !self.is_before && !self.seen.contains(&(field, new)) {
                return Err("a field has changed, and no barrier saw its new value".to_owned());
            }
        }
        self.restart(fields);
        Ok(())
    }

    pub fn restart(&mut self, fields: FxHashMap<Address, Address>) {
        self.fields = fields;
        self.seen.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_barrier_on_the_wrong_side_of_its_store_shows() {
        let (field, old, new) = (8, 100, 200);
        for (is_before, seen) in [(true, old), (true, new), (false, old), (false, new)] {
            let mut log = FieldLog::new(is_before);
            log.check(FxHashMap::from_iter([(field, old)])).unwrap();
            log.see(field, seen);
            assert_eq!(log.check(FxHashMap::from_iter([(field, new)])).is_ok(), is_before == (seen == old));
        }
    }
}
