//! A module's constructors, by which its tables reach the runtime.

use juliair_core::ir::{Builder, Function, Kind, Module, TypeKind, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, ErrorKind, PassContext};

use super::declarations::never_unwinds;
use super::hooks::declare;

const CONSTRUCTORS: &str = "llvm.global_ctors";

/// One that is to pass a table to a function of the runtime.
pub(crate) struct Constructor<'ir> {
    hook: Declaration<'ir>,
    /// Those that the module has already.
    others: Vec<Value<'ir>>,
}

impl<'ir> Constructor<'ir> {
    /// # Errors
    /// If the module declares `hook`, or its list of constructors, with another type.
    pub(crate) fn new(module: Module<'ir>, hook: &str) -> Result<Self, Error> {
        let hook = declare(module, hook, module.void_type().function(&[module.pointer_type(0)], false), never_unwinds)?;
        Ok(Self { hook, others: constructors(module)? })
    }

    pub(crate) fn emit(
        self,
        name: &str,
        table: impl FnOnce(Builder<'ir>) -> Value<'ir>,
        cx: &PassContext<'ir>,
    ) -> Function<'ir> {
        let module = cx.module();
        let constructor = module.add_function(name, module.void_type().function(&[], false));
        constructor.make_internal();
        never_unwinds(constructor);
        let at = Builder::at_end(constructor.add_block("", None));
        at.call(self.hook.get(), &[table(at)]);
        at.ret(None);

        // First by priority for a linker, and by place for a JIT: the module's own constructors may allocate.
        let raw = module.pointer_type(0);
        let entry = module.struct_type(&[module.int_type(32), constructor.ty(), raw]);
        let ours = entry.constant_aggregate(&[module.int(32, 0), constructor.value(), raw.null()]);
        let entries: Vec<_> = ours.into_iter().chain(self.others).collect();
        let ty = entry.array(entries.len() as u64);
        if let Some(old) = module.global(CONSTRUCTORS) {
            cx.erase_global(old);
        }
        let list = module.add_variable(CONSTRUCTORS, ty);
        list.set_initializer(ty.constant_aggregate(&entries).expect("their types have been checked"), false);
        list.make_appending();
        constructor
    }
}

fn constructors(module: Module<'_>) -> Result<Vec<Value<'_>>, Error> {
    let Some(list) = module.global(CONSTRUCTORS) else { return Ok(Vec::new()) };
    // The type of a function's address, which may be in a space of its own.
    let code = module.functions().first().map_or(module.pointer_type(0), |function| function.ty());
    let entry = module.struct_type(&[module.int_type(32), code, module.pointer_type(0)]);
    let ty = list.contents_type();
    if list.kind() != Kind::GlobalVariable
        || ty.kind() != TypeKind::Array
        || ty.element(0).is_some_and(|it| it != entry)
    {
        return Err(Error::new(ErrorKind::Declaration, format!("`{CONSTRUCTORS}` is not an array of `{entry}`"))
            .with_remedy("give it that type"));
    }
    // A list of zeros has no operands, and no constructors.
    Ok(list.initializer().into_iter().flat_map(Value::operands).collect())
}
