//! The root checker.

pub(crate) mod exports {}
