//! What can be known of a program before it runs. The compiler sees all of it, so that is a good deal.

mod bindings;
mod classes;
mod resolver;

pub use self::bindings::{Bindings, Definition, Storage, VariableId};
pub use self::classes::Classes;
pub use self::resolver::resolve;
