//! The edits that map a module's address spaces: listed by one walk that changes nothing, and
//! then applied.

use super::constants::{ConstantIndex, ConstantMap};
use super::types::TypeMap;
use crate::ir::{Attributes, Function, HandleMap, HandleSet, Inst, Kind, List, Module, Type, Value};
use crate::{Changed, Error, ErrorKind, PassContext};

bridged! { impl Value {
    pub(super) fn set_inner_type(self, ty: Type<'ir>) = jlir_value_set_inner_type;
    pub(super) fn next_built_operand(self, index: &mut u32) -> Option<Value<'ir>> = jlir_value_next_built_operand;
    pub(super) fn replace_operand(self, index: u32, operand: Value<'ir>) = jlir_value_set_operand;
    pub(super) fn attribute_types(self) => List<Type<'ir>> = jlir_value_attribute_types;
    pub(super) fn attributes_with_types(self, types: &[Type<'ir>]) -> Attributes<'ir> = jlir_value_attributes_with_types;
}}

bridged! { impl Function {
    fn intrinsic_accepts(self, signature: Type<'ir>) -> bool = jlir_intrinsic_accepts;
    fn move_uses_to_fitting_intrinsic(self) -> bool = jlir_intrinsic_remangle;
}}

bridged! { impl Module {
    fn metadata_constants(self, through_locations: bool) => Vec<Value<'ir>> = jlir_module_metadata_constants;
    fn replace_metadata_constants(self, old: &[Value<'ir>], new: &[Value<'ir>]) = jlir_module_replace_metadata_constants;
}}

#[derive(Clone, Copy)]
enum Edit<'ir> {
    Type(Type<'ir>),
    InnerType(Type<'ir>),
    Attributes(Attributes<'ir>),
    Operand(u32, ConstantIndex),
}

pub(super) struct Plan<'ir, 'mapping> {
    types: TypeMap<'ir, 'mapping>,
    constants: ConstantMap<'ir>,
    attribute_lists: HandleMap<Attributes<'ir>, Attributes<'ir>>,
    /// In the module's order, so that applying them walks memory once.
    edits: Vec<(Value<'ir>, Edit<'ir>)>,
    in_metadata: Vec<(Value<'ir>, ConstantIndex)>,
    idle_casts: Vec<Inst<'ir>>,
    intrinsics: Vec<Function<'ir>>,
    moves_a_global: bool,
}

impl<'ir, 'mapping> Plan<'ir, 'mapping> {
    pub(super) fn new(module: Module<'ir>, mapping: &'mapping dyn Fn(u32) -> u32) -> Result<Self, Error> {
        let mut plan = Self {
            types: TypeMap::new(module, mapping),
            constants: ConstantMap::default(),
            attribute_lists: HandleMap::default(),
            edits: Vec::new(),
            in_metadata: Vec::new(),
            idle_casts: Vec::new(),
            intrinsics: Vec::new(),
            moves_a_global: false,
        };
        for global in module.globals() {
            plan.moves_a_global |= plan.types.changed(global.ty()).is_some();
            match global.as_function() {
                Some(function) => plan.add_function(function)?,
                None => plan.add_user(global.value()),
            }
        }
        // Source locations are most of the metadata. A constant that only they lead to, such as the
        // template argument of an inlined function, stays valid unless its global moves.
        for constant in module.metadata_constants(plan.moves_a_global) {
            plan.in_metadata.extend(plan.constants.affected(constant, &mut plan.types).map(|index| (constant, index)));
        }
        plan.types.check()?;
        Ok(plan)
    }

    fn add_function(&mut self, function: Function<'ir>) -> Result<(), Error> {
        if let Some(signature) = self.types.changed(function.signature()) {
            if function.llvm_intrinsic().is_some() {
                if !function.intrinsic_accepts(signature) {
                    return function.calls().last().map_or(Ok(()), |call| Err(fixed_space(function, call.value())));
                }
                self.intrinsics.push(function);
            }
            function.parameters().for_each(|parameter| self.add_type(parameter));
        }
        self.add_user(function.value());
        self.add_attributes(function.value(), function.attributes());
        for block in function.blocks() {
            block.instructions().for_each(|inst| self.add_instruction(inst));
        }
        Ok(())
    }

    #[inline]
    fn add_instruction(&mut self, inst: Inst<'ir>) {
        self.add_user(inst.value());
        if let Some(call) = inst.as_call() {
            self.add_attributes(call.value(), call.attributes());
        } else if inst.kind() == Kind::AddrSpaceCast
            && self.types.get(inst.ty()) == self.types.get(inst.operand(0).ty())
        {
            self.idle_casts.push(inst);
        }
    }

    #[inline]
    fn add_user(&mut self, user: Value<'ir>) {
        self.add_type(user);
        if let Some(new) = user.inner_type().and_then(|inner| self.types.changed(inner)) {
            self.edits.push((user, Edit::InnerType(new)));
        }
        let mut index = 0;
        while let Some(constant) = user.next_built_operand(&mut index) {
            if let Some(new) = self.constants.affected(constant, &mut self.types) {
                self.edits.push((user, Edit::Operand(index, new)));
            }
            index += 1;
        }
    }

    #[inline]
    fn add_type(&mut self, value: Value<'ir>) {
        if let Some(new) = self.types.changed(value.ty()) {
            self.edits.push((value, Edit::Type(new)));
        }
    }

    fn add_attributes(&mut self, owner: Value<'ir>, old: Attributes<'ir>) {
        let new = *self.attribute_lists.entry(old).or_insert_with(|| {
            let old_types = owner.attribute_types();
            let types: List<Type<'ir>> = old_types.iter().map(|&ty| self.types.get(ty)).collect();
            if types == old_types { old } else { owner.attributes_with_types(&types) }
        });
        if new != old {
            self.edits.push((owner, Edit::Attributes(new)));
        }
    }

    pub(super) fn apply(self, cx: &PassContext<'ir>) -> Changed {
        self.types.rename_structs();
        let replacements = self.constants.rebuild();
        for &(value, edit) in &self.edits {
            match edit {
                Edit::Type(ty) => value.set_type(ty),
                Edit::InnerType(ty) => value.set_inner_type(ty),
                Edit::Attributes(attributes) => set_attributes(value, attributes),
                Edit::Operand(index, constant) => value.replace_operand(index, replacements.get(constant)),
            }
        }
        if !self.in_metadata.is_empty() {
            let (old, new): (Vec<_>, Vec<_>) =
                self.in_metadata.iter().map(|&(old, index)| (old, replacements.get(index))).unzip();
            cx.module().replace_metadata_constants(&old, &new);
        }
        self.constants.retire(&replacements, cx.scope);
        self.idle_casts.iter().for_each(|&cast| remove_idle_cast(cast, cx));
        for &intrinsic in &self.intrinsics {
            if intrinsic.move_uses_to_fitting_intrinsic() {
                cx.erase_global(*intrinsic);
            }
        }
        if self.moves_a_global {
            cx.scope.note_moved_global();
        }
        cx.count("casts removed", self.idle_casts.len());
        Changed::instructions_if(!self.edits.is_empty() || !self.in_metadata.is_empty())
    }
}

fn set_attributes<'ir>(owner: Value<'ir>, attributes: Attributes<'ir>) {
    if let Some(call) = owner.as_call() {
        call.set_attributes(attributes);
    } else if let Some(function) = owner.as_function() {
        function.set_attributes(attributes);
    }
}

/// Removes a cast after the idle casts that feed it, so that no use is moved twice.
fn remove_idle_cast<'ir>(cast: Inst<'ir>, cx: &PassContext<'ir>) {
    let idle_source = |cast: Inst<'ir>| {
        let source = cast.try_operand(0)?.as_inst()?;
        (source.kind() == Kind::AddrSpaceCast && source.operand(0).ty() == source.ty()).then_some(source)
    };
    if cast.is_erased() {
        return;
    }
    // In unreachable code, casts may feed each other; erasing makes the last one poison.
    let mut seen = HandleSet::default();
    let mut chain: List<Inst<'ir>> = List::from_slice(&[cast]);
    let sources = std::iter::successors(idle_source(cast), |&source| idle_source(source));
    chain.extend(sources.take_while(|&source| source != cast && seen.insert(source)));
    for cast in chain.into_iter().rev() {
        cast.replace_uses_with(cast.operand(0));
        cx.erase(cast);
    }
}

fn fixed_space(intrinsic: Function<'_>, call: Value<'_>) -> Error {
    let message = format!("`{}` does not exist for the address spaces that its pointers move to", intrinsic.name());
    Error::new(ErrorKind::UnsupportedInput, message)
        .at(call)
        .with_remedy("use a mapping that keeps the address spaces which this intrinsic needs")
}
