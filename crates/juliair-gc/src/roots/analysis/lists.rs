//! Lists indexed by a small number, in two allocations.

/// For each key below some count, a list of items.
pub(crate) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Lists<T> {
    /// Groups `entries` by key, each list in the order given.
    pub(crate) fn new(keys: usize, mut entries: Vec<(u32, T)>) -> Self {
        let mut starts = vec![0; if entries.is_empty() { 0 } else { keys + 1 }];
        entries.sort_by_key(|entry| entry.0);
        entries.iter().for_each(|entry| starts[entry.0 as usize + 1] += 1);
        (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        Self { starts, items: entries.into_iter().map(|entry| entry.1).collect() }
    }

    pub(crate) fn get(&self, key: usize) -> &[T] {
        match self.starts.get(key..key + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
