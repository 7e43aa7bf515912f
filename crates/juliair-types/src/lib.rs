//! Julia's types, their layout, LLVM types and calling convention, without a running Julia.
//!
//! A [`Types`] holds the types of one Julia version on one target. A [`Type`] has a [`Layout`], and
//! a [`Lowering`] turns types into inkwell's, and methods into [`Signature`]s and functions.
//!
//! ```
//! use juliair_types::inkwell::context::Context;
//! use juliair_types::{Boxed, Convention, Dialect, Lowering, Target, Types, Version};
//!
//! let types = Types::new(Dialect::new(Version::V1_12), Target::X86_64);
//! let sample = types.parse("struct Sample; id::Int8; value::Union{Nothing,Float32}; end")?;
//! assert_eq!(sample.layout()?.field(1).unwrap().offset(), 4);
//!
//! let context = Context::create();
//! let lowering = Lowering::new(&types, &context);
//! let lowered = lowering.julia_type(sample, Boxed::Refuse)?.unwrap();
//! assert_eq!(lowered.print_to_string().to_string(), "{ i8, i32, i8 }");
//!
//! let signature = lowering.signature(&[sample], types.parse("Bool")?, Convention::Specialized)?;
//! assert_eq!(signature.function_type().print_to_string().to_string(), "i8 (ptr, ptr addrspace(11))");
//! # Ok::<(), juliair_types::Error>(())
//! ```

#[macro_use]
mod error;

mod description;
mod layout;
pub mod limits;
mod llvm;
mod model;
mod prelude;
mod structs;
mod syntax;
mod target;
mod types;

pub use error::{Error, ErrorKind, Position};
pub use juliair_core::dialect::{Dialect, Version};
pub use juliair_core::inkwell;
pub use layout::{ElementLayout, Field, Layout, Storage};
pub use llvm::*;
pub use structs::StructBuilder;
pub use target::Target;
pub use types::{Parameter, Type, Types};
