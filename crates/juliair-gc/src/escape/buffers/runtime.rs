//! The functions of Julia's runtime that make an object of a buffer.

use juliair_core::dialect::Intrinsic;
use juliair_core::dialect::address_space::{DERIVED, TRACKED};
use juliair_core::ir::{Attr, Builder, Function, MemoryEffects, Module, Place, Type, Value};
use juliair_core::julia::Declaration;

pub(super) struct JuliasRuntime<'ir> {
    memory: Declaration<'ir>,
    memory_of_string: Declaration<'ir>,
    string: Declaration<'ir>,
    address: Declaration<'ir>,
}

impl<'ir> JuliasRuntime<'ir> {
    /// `None` if the module declares one with another type.
    pub(super) fn of(module: Module<'ir>) -> Option<Self> {
        let (object, raw, size) = (module.pointer_type(TRACKED), module.pointer_type(0), module.size_type());
        let declare = |name: &'static str, parameters: &[Type<'ir>]| {
            Declaration::new(module, name, object.function(parameters, false), |_| {}).ok()
        };
        let address = raw.function(&[module.pointer_type(DERIVED)], false);
        Some(Self {
            memory: declare("jl_alloc_genericmemory", &[object, size])?,
            memory_of_string: declare("jl_string_to_genericmemory", &[object])?,
            string: declare("ijl_pchar_to_string", &[raw, size])?,
            address: Declaration::new(module, Intrinsic::PointerFromObjref.name(), address, is_pure).ok()?,
        })
    }

    pub(super) fn address_of(&self, object: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
        here.call(self.address.get(), &[object]).value()
    }

    /// A `Memory` of the type `ty`, with `length` elements.
    pub(super) fn memory(&self, ty: Value<'ir>, length: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
        here.call(self.memory.get(), &[ty, length]).value()
    }

    pub(super) fn memory_of_string(&self, string: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
        here.call(self.memory_of_string.get(), &[string]).value()
    }

    pub(super) fn string(&self, bytes: Value<'ir>, length: Value<'ir>, here: Builder<'ir>) -> Value<'ir> {
        here.call(self.string.get(), &[bytes, length]).value()
    }
}

fn is_pure(function: Function<'_>) {
    let module = function.module();
    let attributes = [module.attribute(Attr::NoUnwind), module.memory_attribute(MemoryEffects::empty())];
    function.add_attributes(Place::Function, &attributes);
}
