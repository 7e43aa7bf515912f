//! Defining passes, and running them.

mod context;
mod definition;
mod host;
mod inspect;
mod kept_remark;
mod manager;
mod options;
mod registry;
mod remark;
mod report;
mod resolve;
mod session;
mod syntax;
mod trust;

pub use context::PassContext;
pub(crate) use context::Scope;
pub use definition::{AnyPass, Changed, FunctionPass, Level, LoopPass, ModulePass, Pass, PassInfo};
pub use host::extend_pass_builder;
pub use inspect::{inspect, inspect_pair, inspect_trusted};
pub use kept_remark::RemarkReport;
pub use manager::PassManager;
pub use options::{OptionSpec, Options};
pub use registry::Registry;
pub use remark::{Remark, RemarkKind};
pub use report::{Clock, PassReport, Report};
