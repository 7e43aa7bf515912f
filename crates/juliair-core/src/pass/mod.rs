//! Defining passes, and running them.

mod context;
mod definition;
mod host;
mod kept_remark;
mod manager;
mod options;
mod registry;
mod remark;
mod report;
mod resolve;
mod session;
mod syntax;

pub(crate) use context::Scope;
pub use context::{PassContext, inspect};
pub use definition::{AnyPass, Changed, FunctionPass, Level, LoopPass, ModulePass, Pass, PassInfo};
pub use host::extend_pass_builder;
pub use kept_remark::RemarkReport;
pub use manager::PassManager;
pub use options::{OptionSpec, Options};
pub use registry::Registry;
pub use remark::{Remark, RemarkKind};
pub use report::{Clock, PassReport, Report};
