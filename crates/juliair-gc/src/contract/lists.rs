//! LLVM's lists of the functions that run when a module is loaded and unloaded.

use juliair_core::ir::{Function, Kind, Module, TypeKind, Value};
use juliair_core::{Error, ErrorKind, PassContext};

pub(crate) const CONSTRUCTORS: &str = "llvm.global_ctors";
pub(crate) const DESTRUCTORS: &str = "llvm.global_dtors";

pub(crate) struct FunctionList<'ir> {
    name: &'static str,
    entries: Vec<Value<'ir>>,
}

impl<'ir> FunctionList<'ir> {
    /// # Errors
    /// If the module has something of another type by that name.
    pub(crate) fn of(module: Module<'ir>, name: &'static str) -> Result<Self, Error> {
        let Some(list) = module.global(name) else { return Ok(Self { name, entries: Vec::new() }) };
        // The type of a function's address, which may be in a space of its own.
        let code = module.functions().first().map_or(module.pointer_type(0), |function| function.ty());
        let entry = module.struct_type(&[module.int_type(32), code, module.pointer_type(0)]);
        let ty = list.contents_type();
        if list.kind() != Kind::GlobalVariable
            || ty.kind() != TypeKind::Array
            || ty.element(0).is_some_and(|it| it != entry)
        {
            return Err(Error::new(ErrorKind::Declaration, format!("`{name}` is not an array of `{entry}`"))
                .with_remedy("give it that type"));
        }
        // A list of zeros has no operands, and no functions.
        Ok(Self { name, entries: list.initializer().into_iter().flat_map(Value::operands).collect() })
    }

    /// Makes `function` the first, by priority for a linker and by place for a JIT.
    pub(crate) fn prepend(self, function: Function<'ir>, cx: &PassContext<'ir>) {
        let module = cx.module();
        let raw = module.pointer_type(0);
        let entry = module.struct_type(&[module.int_type(32), function.ty(), raw]);
        let ours = entry.constant_aggregate(&[module.int(32, 0), function.value(), raw.null()]);
        let entries: Vec<_> = ours.into_iter().chain(self.entries).collect();
        let ty = entry.array(entries.len() as u64);
        if let Some(old) = module.global(self.name) {
            cx.erase_global(old);
        }
        let list = module.add_variable(self.name, ty);
        list.set_initializer(ty.constant_aggregate(&entries).expect("their types have been checked"), false);
        list.make_appending();
    }
}
