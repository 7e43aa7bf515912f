//! Checking one module against another, whose values match by name.

use juliair_core::inkwell::module::Module;
use juliair_core::ir::Function;
use juliair_core::{Error, ErrorKind, PassContext, Runtime, inspect_pair};

use super::Source;
use super::matching::{Matching, Names, by_name};
use super::reloads::Operands;

/// What [`check_roots`] found.
#[derive(Clone, Debug)]
pub struct RootReport {
    functions: usize,
    errors: Vec<Error>,
}

impl RootReport {
    /// The number of functions that were checked, the rejected ones included.
    pub fn functions(&self) -> usize {
        self.functions
    }

    /// One error for each rejected function, in the module's order. A fault of the lowering is an
    /// [`ErrorKind::Rooting`]; any other kind says that the function could not be checked.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }
}

/// Checks that `after`, which is `before` with late GC lowering applied, roots every object at
/// every safepoint that it is needed after, keeps its write barriers, and pops the frames that it
/// pushes. Any implementation may have lowered it.
///
/// A module that is not valid is the only error. Values are matched by name, and else by their place, so it is best
/// to run LLVM's `instnamer` on `before` ahead of lowering it.
///
/// ```
/// use juliair_gc::inkwell::context::Context;
/// use juliair_gc::{ErrorKind, Runtime, check_roots};
///
/// let ir = "
///     declare ptr addrspace(10) @make()
///     declare void @collect()
///     define ptr addrspace(10) @f() {
///     top:
///       %x = call ptr addrspace(10) @make()
///       call void @collect()
///       ret ptr addrspace(10) %x
///     }";
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, ir, "example")?;
///
/// // A lowering that does nothing loses `%x`.
/// let report = check_roots(&module, &module, &Runtime::julia("1.12")?);
/// let error = &report.errors()[0];
/// assert_eq!(error.kind(), ErrorKind::Rooting);
/// assert_eq!(error.findings()[1].instruction(), Some("call void @collect()"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[must_use]
pub fn check_roots(before: &Module<'_>, after: &Module<'_>, runtime: &Runtime) -> RootReport {
    let report = inspect_pair(before, after, runtime, |old_cx, cx| {
        let lowered = by_name(cx.module().globals().into_iter().map(|global| global.value()));
        let mut functions = old_cx.module().functions();
        functions.retain(|function| !function.is_declaration());
        let check = |&old| check_function(old, old_cx, &lowered, cx).map_err(|error| error.in_function(old)).err();
        let originals = by_name(functions.iter().map(|function| function.value()));
        let mut added = cx.module().functions();
        added.retain(|function| !function.is_declaration() && !originals.contains_key(&function.name_bytes()));
        let unchecked = added.iter().map(|&function| undefined_in("the module before lowering").in_function(function));
        let errors = functions.iter().filter_map(check).chain(unchecked).collect();
        RootReport { functions: functions.len() + added.len(), errors }
    });
    report.unwrap_or_else(|invalid| RootReport { functions: 0, errors: vec![invalid] })
}

fn undefined_in(module: &str) -> Error {
    Error::new(ErrorKind::UnsupportedInput, format!("{module} does not define a function of this name"))
        .with_remedy("give the module before late lowering, and then the same one after it")
}

fn check_function<'old, 'ir>(
    old: Function<'old>,
    old_cx: &PassContext<'old>,
    globals: &Names<'ir>,
    cx: &PassContext<'ir>,
) -> Result<(), Error> {
    let new = globals.get(&old.name_bytes()).and_then(|new| new.as_function()).filter(|new| !new.is_declaration());
    let new = new.ok_or_else(|| undefined_in("the lowered module"))?;
    let matching = Matching::new(old, new, globals);
    if cx.runtime().reloads_roots() {
        return Operands::read(old, old_cx).check(&|value| matching.counterpart(value), new, cx);
    }
    Source::read(old, old_cx)?.check(&|value| matching.counterpart(value), new, cx)
}
