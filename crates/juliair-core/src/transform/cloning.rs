//! Cloning functions.
