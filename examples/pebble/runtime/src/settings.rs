//! The environment variables that a running program reads.

use std::env;
use std::sync::LazyLock;

use crate::fail;

pub struct Settings {
    /// `PEBBLE_HEAP_MB`: the heap never grows beyond this.
    pub heap_bytes: usize,
    /// `PEBBLE_STRESS`: collect at every safepoint, and overwrite what has died.
    pub is_stressed: bool,
    /// `PEBBLE_STATS`: print the number of collections and the heap's peak at the end.
    pub prints_statistics: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let is_on = |name| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0");
    let megabytes = env::var_os("PEBBLE_HEAP_MB").map_or(64, |text| {
        let number = text.to_str().and_then(|text| text.parse().ok()).filter(|number| (1..=1 << 20).contains(number));
        number.unwrap_or_else(|| fail("PEBBLE_HEAP_MB must be a number from 1 to 1048576"))
    });
    Settings {
        heap_bytes: megabytes << 20,
        is_stressed: is_on("PEBBLE_STRESS"),
        prints_statistics: is_on("PEBBLE_STATS"),
    }
});
