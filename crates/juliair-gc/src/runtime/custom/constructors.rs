//! A module's constructors, by which its tables reach the runtime.

use std::hash::BuildHasher;

use juliair_core::ir::{Attr, Builder, Function, IntPredicate, Module, Place, Value};
use juliair_core::julia::Declaration;
use juliair_core::{Error, PassContext};
use rustc_hash::FxBuildHasher;

use super::declarations::never_unwinds;
use super::hooks::declare;
use crate::contract::conventions::triple;
use crate::contract::lists::{CONSTRUCTORS, FunctionList};

/// One that is to pass a table to a function of the runtime.
pub(crate) struct Constructor<'ir> {
    hook: Declaration<'ir>,
    /// Those that the module has already.
    others: FunctionList<'ir>,
}

impl<'ir> Constructor<'ir> {
    /// # Errors
    /// If the module declares `hook`, or its list of constructors, with another type.
    pub(crate) fn new(module: Module<'ir>, hook: &str) -> Result<Self, Error> {
        let hook = declare(module, hook, module.void_type().function(&[module.pointer_type(0)], false), never_unwinds)?;
        Ok(Self { hook, others: FunctionList::of(module, CONSTRUCTORS)? })
    }

    pub(crate) fn hook(&self) -> Function<'ir> {
        self.hook.get()
    }

    /// Returns the function that calls the runtime's.
    pub(crate) fn emit(
        self,
        name: &str,
        table: impl FnOnce(Builder<'ir>) -> Value<'ir>,
        cx: &PassContext<'ir>,
    ) -> Function<'ir> {
        let module = cx.module();
        let name = &format!("{name}.{:016x}", fingerprint(module));
        let (passing, at) = add_function(module, name);
        at.call(self.hook.get(), &[table(at)]);
        at.ret(None);
        let is_elf = ["-linux", "bsd"].into_iter().any(|system| triple(cx).contains(system));
        let constructor = if is_elf { also_in_init_array(passing, name) } else { passing };

        // The module's own constructors may allocate.
        self.others.prepend(constructor, cx);
        passing
    }
}

/// MCJIT finds a constructor by its name, although it is internal, and would run one module's for each that has the same.
fn fingerprint(module: Module<'_>) -> u64 {
    let defined = module.globals().into_iter().chain(module.functions().into_iter().map(|function| *function));
    FxBuildHasher.hash_one(defined.filter(|it| !it.is_declaration()).map(|it| it.name_bytes()).collect::<Vec<_>>())
}

fn add_function<'ir>(module: Module<'ir>, name: &str) -> (Function<'ir>, Builder<'ir>) {
    let function = module.add_function(name, module.void_type().function(&[], false));
    function.make_internal();
    never_unwinds(function);
    (function, Builder::at_end(function.add_block("", None)))
}

/// A target machine from LLVM's C API lists constructors in `.ctors`, which lld and mold ignore without a word. So one
/// function goes in `.init_array`, and the one that this returns in LLVM's list. Each calls `passing` unless the other has.
fn also_in_init_array<'ir>(passing: Function<'ir>, name: &str) -> Function<'ir> {
    let module = passing.module();
    let byte = module.int_type(8);
    let caller = module.add_variable(&format!("{name}.caller"), byte);
    caller.set_initializer(byte.null(), false);
    caller.make_internal();
    let [from_section, from_list] = [("section", 1, 2), ("list", 2, 1)].map(|(place, own, other)| {
        let (function, at) = add_function(module, &format!("{name}.from_{place}"));
        let [first, done] = ["first", "done"].map(|name| function.add_block(name, None));
        at.branch_if(
            at.icmp(IntPredicate::Eq, at.load(byte, caller.value(), 1).value(), byte.constant(other)),
            done,
            first,
        );
        let at = Builder::at_end(first);
        at.store(byte.constant(own), caller.value(), 1);
        at.call(passing, &[]).add_attributes(Place::Function, &[module.attribute(Attr::NoInline)]);
        at.branch(done);
        Builder::at_end(done).ret(None);
        function
    });
    let entry = module.add_variable(&format!("{name}.entry"), from_section.ty());
    entry.set_initializer(from_section.value(), false);
    entry.make_internal();
    entry.set_section(".init_array.00000");
    module.keep_as_they_are(&[entry]);
    from_list
}
