//! Removing address spaces that a back end does not know.

use std::sync::Arc;
use std::{fmt, panic, thread};

use juliair_core::dialect::address_space;
use juliair_core::ir::Module;
use juliair_core::transform::map_address_spaces;
use juliair_core::{Changed, Error, ModulePass, Options, Pass, PassContext, PassInfo};

/// `jl-remove-addrspaces`: moves the pointers of the GC address spaces, 10 to 13, to address space
/// 0, and keeps all others. It is [`RemoveAddrspaces`] with that mapping.
///
/// ```
/// use juliair_gc::{PassManager, RemoveJuliaAddrspaces, Runtime, inkwell::context::Context};
///
/// let context = Context::create();
/// let source = "define ptr addrspace(1) @data(ptr addrspace(10) %array) {
///     %field = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
///     %data = load ptr addrspace(1), ptr addrspace(11) %field
///     ret ptr addrspace(1) %data
/// }";
/// let module = juliair_gc::parse_module(&context, source, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(RemoveJuliaAddrspaces::default()).run(&module)?;
/// assert!(module.to_string().contains("%data = load ptr addrspace(1), ptr %array"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RemoveJuliaAddrspaces;

impl Pass for RemoveJuliaAddrspaces {
    const INFO: PassInfo = PassInfo::new("jl-remove-addrspaces", "Move pointers from the GC address spaces to 0")
        .with_alias("RemoveJuliaAddrspaces")
        .with_class_name("RemoveJuliaAddrspacesPass")
        .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl ModulePass for RemoveJuliaAddrspaces {
    fn run<'ir>(&self, _: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        map_address_spaces(cx, &|space| if address_space::is_special(space) { 0 } else { space })
    }
}

/// `jl-remove-all-addrspaces`: moves every pointer to address space 0, or to the space that a
/// mapping gives.
///
/// Casts that then do nothing are removed, and intrinsics are renamed after their new types. An
/// identified struct that changes is replaced by one of the same name; the old one, which other
/// modules of the context may use, becomes `NAME.bad`.
///
/// ```
/// use juliair_gc::{PassManager, RemoveAddrspaces, Runtime, inkwell::context::Context};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, "declare ptr addrspace(3) @f(ptr addrspace(10))", "example")?;
/// let objects_in_global_memory = RemoveAddrspaces::with_mapping(|space| if space >= 10 { 1 } else { space });
/// PassManager::new(&Runtime::julia("1.12")?).add(objects_in_global_memory).run(&module)?;
/// assert!(module.to_string().contains("declare ptr addrspace(3) @f(ptr addrspace(1))"));
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone)]
pub struct RemoveAddrspaces {
    mapping: Arc<dyn Fn(u32) -> u32 + Send + Sync>,
}

impl RemoveAddrspaces {
    /// Moves the pointers of each address space `n` to `mapping(n)`. On each run, the mapping is
    /// asked once for each space that the module uses, on another thread.
    pub fn with_mapping(mapping: impl Fn(u32) -> u32 + Send + Sync + 'static) -> Self {
        // This pass is trusted to leave inkwell alone, and the mapping could reach it through a thread-local variable.
        let isolated = move |space| {
            let outcome = thread::scope(|scope| scope.spawn(|| mapping(space)).join());
            outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
        };
        Self { mapping: Arc::new(isolated) }
    }
}

impl Default for RemoveAddrspaces {
    fn default() -> Self {
        Self { mapping: Arc::new(|_| 0) }
    }
}

impl fmt::Debug for RemoveAddrspaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoveAddrspaces").finish_non_exhaustive()
    }
}

impl Pass for RemoveAddrspaces {
    const INFO: PassInfo = PassInfo::new("jl-remove-all-addrspaces", "Move every pointer to address space 0")
        .with_alias("RemoveAddrspaces")
        .with_class_name("RemoveAddrspacesPass")
        .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}

impl ModulePass for RemoveAddrspaces {
    fn run<'ir>(&self, _: Module<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        map_address_spaces(cx, &*self.mapping)
    }
}
