//! Late lowering. Every function is also proved right by the root checker.

mod errors;
mod rewrites;
mod roots;
mod scale;
mod stack;
mod support;
mod tuned;
