//! Julia's optimisation pipeline, and every one of its passes by name.
//!
//! ```
//! use juliair_core::inkwell::context::Context;
//! use juliair_core::{Runtime, parse_module};
//! use juliair_pipeline::JuliaPipeline;
//!
//! let context = Context::create();
//! let source = "define i64 @double(i64 %x) {
//!     %slot = alloca i64
//!     store i64 %x, ptr %slot
//!     %y = load i64, ptr %slot
//!     %sum = add i64 %x, %y
//!     ret i64 %sum
//! }";
//! let module = parse_module(&context, source, "example")?;
//! let report = JuliaPipeline::new(2).manager(&Runtime::julia("1.12")?)?.run(&module)?;
//! assert!(report.changed());
//! assert!(module.to_string().contains("shl i64 %x, 1"));
//! # Ok::<(), juliair_core::Error>(())
//! ```
#![forbid(unsafe_code)]

#[macro_use]
mod text;

mod constants;
mod markers;
mod options;
mod pipeline;
mod recipe;

use juliair_core::{Error, Registry, Runtime};
pub use options::Switch;
pub use pipeline::{JuliaPipeline, Names, Stage};

/// Every pass of juliair, the pipeline's markers, `julia<…>` and `jl-lower-gc`, for use in pipeline text.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    juliair_gc::register(&mut registry);
    juliair_atomics::register(&mut registry);
    juliair_multiversion::register(&mut registry);
    constants::register(&mut registry);
    markers::register(&mut registry);
    registry.register_pipeline("julia", |options, runtime| JuliaPipeline::parse(options)?.text_for(runtime));
    registry
}

/// Writes out the elements `julia<…>` and `jl-lower-gc<…>` of a module pipeline, also inside `module(…)`.
///
/// ```
/// use juliair_core::Runtime;
/// use juliair_pipeline::{Names, expand};
///
/// let text = expand("verify,julia<level=0>", &Runtime::julia("1.12")?, Names::Cpp)?;
/// assert!(text.starts_with("verify,BeforeOptimization,") && text.contains("LateLowerGCFrame"));
/// # Ok::<(), juliair_core::Error>(())
/// ```
///
/// # Errors
/// If the text is malformed, or the dialect's pipeline does not take the options.
pub fn expand(text: &str, runtime: &Runtime, names: Names) -> Result<String, Error> {
    let mut registry = registry();
    if names == Names::Cpp {
        registry.register_pipeline("julia", |options, runtime| {
            JuliaPipeline::parse(options)?.with_names(Names::Cpp).text_for(runtime)
        });
    }
    registry.expand(text, runtime)
}
