//! The root checker, on lowerings that are written out.

mod barriers;
mod frames;
mod memory;
mod objects;
mod own;
mod pairs;
mod scale;
mod support;
