//! Value representations: a small Lisp is lowered, run and collected under each of them.

mod errors;
mod heap;
mod lisp;
mod optimising;
mod running;
