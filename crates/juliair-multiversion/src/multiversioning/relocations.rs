//! The globals that refer to cloned functions. A variable gets null there, for the loader to
//! overwrite, and an alias becomes a trampoline.

use juliair_core::Error;
use juliair_core::ir::{Function, Global, HandleSet, Kind, Module, Value};

use super::problem;
use super::tables::ImageTables;
use crate::constants::{ConstantUses, with_elements};

/// A place where the loader writes the address of the version of a function that it picks.
pub(super) struct Relocation<'ir> {
    /// The function's index in the image's table.
    pub(super) index: u32,
    pub(super) variable: Global<'ir>,
    pub(super) offset: u64,
}

#[derive(Default)]
pub(super) struct Relocations<'ir> {
    pub(super) in_variables: Vec<Relocation<'ir>>,
    pub(super) aliases: Vec<(Global<'ir>, Function<'ir>)>,
    blanked: Vec<(Global<'ir>, Value<'ir>)>,
}

impl<'ir> Relocations<'ir> {
    pub(super) fn find(
        cloned: impl Iterator<Item = Function<'ir>>,
        tables: &ImageTables<'ir>,
        module: Module<'ir>,
    ) -> Result<Self, Error> {
        let uses = ConstantUses::of(cloned.map(|function| function.value()));
        let mut found = Self::default();
        let mut seen = HandleSet::default();
        for global in uses.sites().iter().filter_map(|site| site.user().as_global()) {
            // The `used` lists only keep symbols alive; no code reads them.
            let is_ignored =
                tables.replaces(global) || global.is_named("llvm.used") || global.is_named("llvm.compiler.used");
            if is_ignored || !seen.insert(global) {
                continue;
            }
            match global.initializer() {
                Some(initial) => found.add_variable(global, initial, &uses, tables)?,
                None if global.kind() == Kind::GlobalAlias => {
                    let function =
                        address_of(global.operand(0), module).filter(|function| function.ty() == global.ty());
                    let function =
                        function.ok_or_else(|| unrelocatable(global, "it does not name the function itself"))?;
                    found.aliases.push((global, function));
                }
                None => return Err(unrelocatable(global, "it is neither a variable nor an alias")),
            }
        }
        Ok(found)
    }

    fn add_variable(
        &mut self,
        variable: Global<'ir>,
        initial: Value<'ir>,
        uses: &ConstantUses<'ir>,
        tables: &ImageTables<'ir>,
    ) -> Result<(), Error> {
        let module = variable.module();
        let is_addressable = module.alloc_size(initial.ty()).is_some_and(|size| i32::try_from(size).is_ok());
        let obstacles = [
            (variable.is_constant_variable(), "it is constant"),
            (variable.is_thread_local(), "it is thread-local"),
            (variable.name_starts_with("llvm."), "it is read before the loader runs"),
            (!is_addressable, "it is too large for 32-bit offsets"),
        ];
        if let Some((_, reason)) = obstacles.into_iter().find(|&(holds, _)| holds) {
            return Err(unrelocatable(variable, reason));
        }
        let mut pending = vec![(initial, 0)];
        while let Some((part, offset)) = pending.pop() {
            if part.kind() != Kind::ConstantAggregate {
                let function = address_of(part, module);
                let function =
                    function.ok_or_else(|| unrelocatable(variable, "it holds more or less than the address"))?;
                self.in_variables.push(Relocation { index: tables.require_index(function)?, variable, offset });
                continue;
            }
            for (index, element) in (0..).zip(part.operands()).filter(|&(_, element)| uses.reaches(element)) {
                let in_array = || module.alloc_size(element.ty()).unwrap_or_default() * u64::from(index);
                pending.push((element, offset + module.field_offset(part.ty(), index).unwrap_or_else(in_array)));
            }
        }
        let blanked = uses.rebuild(initial, |part, elements| match part.kind() {
            Kind::ConstantAggregate => with_elements(part, elements.iter().copied()),
            _ => part.ty().null(),
        });
        self.blanked.push((variable, blanked));
        Ok(())
    }

    pub(super) fn blank_initializers(&self) {
        for &(variable, blanked) in &self.blanked {
            variable.set_initializer(blanked, false);
        }
    }
}

/// The function whose address a constant holds, with exactly the bits of a pointer.
fn address_of<'ir>(mut constant: Value<'ir>, module: Module<'ir>) -> Option<Function<'ir>> {
    loop {
        let ty = constant.ty();
        if ty != module.size_type()
            && ty.address_space().map(|space| module.pointer_size(space)) != Some(module.pointer_size(0))
        {
            return None;
        }
        match constant.operator() {
            Kind::PtrToInt | Kind::IntToPtr | Kind::BitCast | Kind::AddrSpaceCast => constant = constant.operand(0),
            _ => return constant.as_function(),
        }
    }
}

fn unrelocatable(global: Global<'_>, reason: &str) -> Error {
    problem(
        format!("`{}` refers to a cloned function, but the image loader cannot relocate it: {reason}", global.name()),
        "keep the function's plain address in a writable variable, or take it in an instruction",
    )
}
