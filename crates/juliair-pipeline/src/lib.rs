//! Julia's optimisation pipeline, and every one of its passes by name.
#![forbid(unsafe_code)]

use juliair_core::Registry;

/// Every pass of juliair, for use in pipeline text.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    juliair_gc::register(&mut registry);
    juliair_atomics::register(&mut registry);
    juliair_multiversion::register(&mut registry);
    registry
}
