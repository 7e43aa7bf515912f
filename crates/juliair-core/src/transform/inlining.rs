//! Inlining calls.
