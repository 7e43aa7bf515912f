//! What a front end that is not Julia's calls.
//!
//! `emit`, `stores`, `words`, `kinds`, `functions` and `unwinding` write the intrinsics, which the optimisers understand, and `lower` is the pipeline from there to ordinary IR.
//! Its first pass, `prepare`, refuses the front end's mistakes (`misuse`, `leaves`, `pinning`), and hides from LLVM what it would
//! spoil (`alignment`, `calls`, `casts`, `word_copies`, `speculation`, `tail_calls`). It also lists the roots and constant objects of
//! `statics` (`global_table`). On request, `polls` follows it. `last_optimizers`, `fast_calls` and `stack_arguments` come last.

mod alignment;
mod calls;
mod casts;
mod emit;
mod fast_calls;
mod functions;
mod global_table;
mod kinds;
mod last_optimizers;
mod leaves;
mod lower;
mod misuse;
mod pinning;
mod polls;
mod prepare;
mod speculation;
mod stack_arguments;
mod statics;
mod stores;
mod tail_calls;
mod unwinding;
mod word_copies;
mod words;

pub use self::emit::{GcBuilder, Preserved, Word};
pub use self::lower::LowerGc;
pub(crate) use self::lower::register;
