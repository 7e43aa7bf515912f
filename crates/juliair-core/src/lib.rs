//! Write LLVM passes in Rust, and run them beside LLVM's own in one run of its pass manager.
//!
//! ```
//! use juliair_core::inkwell::context::Context;
//! use juliair_core::ir::{Function, Kind};
//! use juliair_core::{Changed, Error, FunctionPass, Pass, PassContext, PassInfo, PassManager, Runtime};
//!
//! struct RemoveFences;
//!
//! impl Pass for RemoveFences {
//!     const INFO: PassInfo = PassInfo::new("remove-fences", "Delete every fence");
//! }
//!
//! impl FunctionPass for RemoveFences {
//!     fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
//!         let fences: Vec<_> = function.instructions().filter(|inst| inst.kind() == Kind::Fence).collect();
//!         fences.iter().for_each(|&fence| cx.erase(fence));
//!         cx.count("fences removed", fences.len());
//!         Ok(Changed::instructions_if(!fences.is_empty()))
//!     }
//! }
//!
//! let context = Context::create();
//! let module = juliair_core::parse_module(&context, "define void @f() { fence seq_cst  ret void }", "example")?;
//! let report = PassManager::new(&Runtime::julia("1.12")?).add(RemoveFences).add_llvm("simplifycfg").run(&module)?;
//! assert_eq!(report.pass("remove-fences").unwrap().counter("fences removed"), 1);
//! assert!(!module.to_string().contains("fence"));
//! # Ok::<(), Error>(())
//! ```
//!
//! Items that these pages do not show serve juliair's own crates, and may change in any release.

#[macro_use]
mod ffi;

pub mod analysis;
mod error;
#[doc(hidden)]
pub mod interop;
mod io;
pub mod ir;
pub mod julia;
mod library;
mod pass;
pub mod transform;

pub use error::{Error, ErrorKind, Finding};
pub use inkwell;
pub use io::*;
pub use juliair_dialect as dialect;
pub use juliair_dialect::Runtime;
pub use library::{LibraryFacts, library_facts};
pub use pass::*;
