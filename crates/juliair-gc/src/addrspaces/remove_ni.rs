//! Making every address space integral.

use juliair_core::ir::Module;
use juliair_core::{Changed, Error, ErrorKind, ModulePass, Options, Pass, PassContext, PassInfo};

/// `jl-remove-ni`: removes the non-integral address spaces from a module's data layout, for back
/// ends that do not support them. LLVM may then turn GC pointers into integers, so this belongs
/// after the optimisations and just before root placement.
///
/// ```
/// use juliair_gc::{PassManager, RemoveNi, Runtime, inkwell::context::Context};
///
/// let context = Context::create();
/// let module = juliair_gc::parse_module(&context, r#"target datalayout = "e-ni:10:11:12:13-S128""#, "example")?;
/// PassManager::new(&Runtime::julia("1.12")?).add(RemoveNi::default()).run(&module)?;
/// assert_eq!(module.get_data_layout().as_str(), c"e-S128");
/// # Ok::<(), juliair_gc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RemoveNi;

impl Pass for RemoveNi {
    const INFO: PassInfo = PassInfo::new("jl-remove-ni", "Remove the non-integral address spaces from the data layout")
        .with_alias("RemoveNI")
        .with_class_name("RemoveNIPass")
        .required();

    fn from_options(_: &Options) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl ModulePass for RemoveNi {
    fn run<'ir>(&self, module: Module<'ir>, _: &PassContext<'ir>) -> Result<Changed, Error> {
        let old = module.data_layout();
        let new = old.split('-').filter(|entry| !entry.starts_with("ni:")).collect::<Vec<_>>().join("-");
        if new == old {
            return Ok(Changed::Nothing);
        }
        if !module.set_data_layout(&new) {
            return Err(Error::new(ErrorKind::UnsupportedInput, format!("`{new}` is not a valid data layout"))
                .with_remedy("correct the module's data layout"));
        }
        // What holds for non-integral pointers holds for integral ones.
        Ok(Changed::NoFunction)
    }
}
