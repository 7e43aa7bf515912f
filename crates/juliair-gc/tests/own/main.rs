//! Front ends with a collector of their own: what they build is lowered, run and collected.

mod errors;
mod front_end;
mod heap;
mod layouts;
mod mistakes;
mod programs;
mod running;
mod shapes;
mod text;
