//! Handles to a module outside any pipeline.

use std::marker::PhantomData;
use std::ptr::NonNull;

use inkwell::module::Module;
use juliair_dialect::Runtime;

use super::PassContext;
use super::context::Scope;
use super::trust::{is_own, isolated};
use crate::ffi::{Raise, Slice, raise};
use crate::io::{LayoutLoan, LlvmInUse, verify_module};
use crate::{Error, ir};

/// Gives `body` handles to a module outside any pipeline, to run an analysis on it.
///
/// The module is verified first, which takes time in its size. `body` runs on a thread of its own while the caller
/// waits, and may edit the module as a module pass may. If it does, the caller's inkwell values may dangle.
///
/// Nothing of inkwell's is `Send`, so `body` cannot reach the module but through its handles:
///
/// ```compile_fail,E0277
/// # use juliair_core::{Runtime, inkwell::context::Context, inspect};
/// # let context = Context::create();
/// let module = context.create_module("example");
/// inspect(&module, &Runtime::julia("1.12").unwrap(), |_| module.strip_debug_info());
/// ```
///
/// # Panics
/// If the module is not valid, which [`verify_module`] tells beforehand, or as
/// [`PassManager::run`](super::PassManager::run).
#[track_caller]
pub fn inspect<T: Send>(
    module: &Module<'_>,
    runtime: &Runtime,
    body: impl for<'ir> FnOnce(&PassContext<'ir>) -> T + Send,
) -> T {
    if let Err(error) = verify_module(module) {
        panic!("only a valid module can be inspected: {error}");
    }
    let in_use = LlvmInUse::begin();
    let _layout = LayoutLoan::new(module);
    let work = || {
        let scope = OwnedScope::guarding(&[handle(module)]);
        body(&PassContext::new(scope.0, handle(module), runtime))
    };
    // SAFETY: only the module is not `Send`, and LLVM's objects belong to no thread.
    unsafe { isolated(&in_use, work) }
}

/// [`inspect`] for two modules at once, such as one before a pass and one after. `body` can only read them.
///
/// # Errors
/// If a module is not valid.
pub fn inspect_pair<T: Send>(
    first: &Module<'_>,
    second: &Module<'_>,
    runtime: &Runtime,
    body: impl for<'a, 'b> FnOnce(&PassContext<'a>, &PassContext<'b>) -> T + Send,
) -> Result<T, Error> {
    verify_module(first)?;
    verify_module(second)?;
    let work = || {
        let scope = OwnedScope::guarding(&[handle(first), handle(second)]);
        body(&PassContext::new(scope.0, handle(first), runtime), &PassContext::new(scope.0, handle(second), runtime))
    };
    // SAFETY: only the modules are not `Send`, and LLVM's objects belong to no thread.
    Ok(unsafe { isolated(&LlvmInUse::begin(), work) })
}

/// [`inspect`] in constant time and without checks, for juliair's own code on a module that is still being built.
///
/// # Panics
/// If `body` is of another crate.
#[doc(hidden)]
pub fn inspect_trusted<T, F>(module: &Module<'_>, runtime: &Runtime, body: F) -> T
where
    F: for<'ir> FnOnce(&PassContext<'ir>) -> T,
{
    assert!(is_own::<F>(), "`inspect_trusted` is for juliair's own crates; call `inspect`");
    let _in_use = LlvmInUse::begin();
    let _layout = LayoutLoan::new(module);
    let scope = OwnedScope::guarding(&[]);
    body(&PassContext::new(scope.0, handle(module), runtime))
}

fn handle<'ir>(module: &Module<'_>) -> ir::Module<'ir> {
    ir::Module(NonNull::new(module.as_mut_ptr().cast()).expect("inkwell's modules are not null"), PhantomData)
}

pub(super) struct OwnedScope<'ir>(Scope<'ir>);

bridged! { impl Scope {
    fn free(self) = jlir_scope_free;
}}

impl<'ir> OwnedScope<'ir> {
    /// With no module nothing is checked, and with two nothing can be edited.
    pub(super) fn guarding(modules: &[ir::Module<'ir>]) -> Self {
        unsafe extern "C" {
            safe fn jlir_scope_new<'ir>(guarded: Slice<'_, ir::Module<'ir>>, raise: Raise) -> Scope<'ir>;
        }
        Self(jlir_scope_new(Slice::new(modules), raise))
    }
}

impl Drop for OwnedScope<'_> {
    fn drop(&mut self) {
        self.0.free();
    }
}
