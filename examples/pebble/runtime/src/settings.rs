//! The environment variables that a running program reads.

use std::env;

use juliair_heap::HeapConfig;

use crate::{HEAP, fail};

pub(crate) fn is_on(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}

/// With `PEBBLE_STRESS` and `PEBBLE_HEAP_MB` applied.
pub(crate) fn heap() -> HeapConfig {
    let heap = if is_on("PEBBLE_STRESS") { HEAP.with_stress(1) } else { HEAP };
    let Some(text) = env::var_os("PEBBLE_HEAP_MB") else { return heap };
    let megabytes = text.to_str().and_then(|text| text.parse::<usize>().ok()).filter(|it| (1..=1 << 20).contains(it));
    heap.with_limit(megabytes.unwrap_or_else(|| fail("PEBBLE_HEAP_MB must be a number from 1 to 1048576")) << 20)
}
