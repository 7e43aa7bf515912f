//! What each type becomes under a mapping of address spaces.

use std::collections::hash_map::Entry;

use crate::ir::{HandleMap, List, Module, Type, TypeKind};
use crate::{Error, ErrorKind};

/// LLVM keeps an address space in 24 bits.
const LAST_ADDRESS_SPACE: u32 = (1 << 24) - 1;

bridged! { impl Type {
    pub(super) fn parts(self) => List<Type<'ir>> = jlir_type_parts;
    fn with_parts(self, parts: &[Type<'ir>]) -> Type<'ir> = jlir_type_with_parts;
    fn take_struct_name(self, old: Type<'ir>) = jlir_type_take_name;
}}

pub(super) struct TypeMap<'ir, 'mapping> {
    module: Module<'ir>,
    mapping: &'mapping dyn Fn(u32) -> u32,
    known: HandleMap<Type<'ir>, Type<'ir>>,
    /// Each struct that was replaced, with its replacement.
    structs: Vec<(Type<'ir>, Type<'ir>)>,
    mistake: Option<Error>,
}

impl<'ir, 'mapping> TypeMap<'ir, 'mapping> {
    pub(super) fn new(module: Module<'ir>, mapping: &'mapping dyn Fn(u32) -> u32) -> Self {
        let known = HandleMap::with_capacity_and_hasher(100, Default::default());
        Self { module, mapping, known, structs: Vec::new(), mistake: None }
    }

    #[inline]
    pub(super) fn get(&mut self, ty: Type<'ir>) -> Type<'ir> {
        match self.known.get(&ty) {
            Some(&new) => new,
            None => self.compute(ty),
        }
    }

    /// What `ty` becomes, unless that is itself.
    #[inline]
    pub(super) fn changed(&mut self, ty: Type<'ir>) -> Option<Type<'ir>> {
        Some(self.get(ty)).filter(|&new| new != ty)
    }

    /// Fails if the mapping gave a bad answer for any type so far.
    pub(super) fn check(&mut self) -> Result<(), Error> {
        self.mistake.take().map_or(Ok(()), Err)
    }

    /// Gives the new structs the names of the old ones.
    pub(super) fn rename_structs(&self) {
        self.structs.iter().for_each(|&(old, new)| new.take_struct_name(old));
    }

    fn compute(&mut self, root: Type<'ir>) -> Type<'ir> {
        let mut stack: List<(Type<'ir>, bool)> = List::from_slice(&[(root, false)]);
        while let Some((ty, parts_are_known)) = stack.pop() {
            if parts_are_known {
                let new = self.rebuild(ty);
                self.known.insert(ty, new);
            } else if let Entry::Vacant(entry) = self.known.entry(ty) {
                // Standing for itself meanwhile ends the walk of a struct that contains itself.
                entry.insert(ty);
                stack.push((ty, true));
                stack.extend(ty.parts().into_iter().map(|part| (part, false)));
            }
        }
        self.known[&root]
    }

    fn rebuild(&mut self, ty: Type<'ir>) -> Type<'ir> {
        if let Some(space) = ty.address_space().filter(|_| ty.is_pointer()) {
            return self.pointer(space);
        }
        let old = ty.parts();
        let parts: List<Type<'ir>> = old.iter().map(|part| self.known[part]).collect();
        if parts == old {
            return ty;
        }
        let new = ty.with_parts(&parts);
        if ty.kind() == TypeKind::Struct {
            self.structs.push((ty, new));
        }
        new
    }

    fn pointer(&mut self, space: u32) -> Type<'ir> {
        let new = (self.mapping)(space);
        if new <= LAST_ADDRESS_SPACE {
            return self.module.pointer_type(new);
        }
        self.mistake.get_or_insert_with(|| {
            Error::new(ErrorKind::Option, format!("address space {space} is mapped to {new}, which is too large"))
                .with_remedy(format!("map it to a number from 0 to {LAST_ADDRESS_SPACE}"))
        });
        self.module.pointer_type(space)
    }
}
