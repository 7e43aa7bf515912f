//! Spelling out each offset, size and alignment that depends on the alignment of `i128`.

use juliair_dialect::Dialect;

use super::arguments::{SplitArguments, signed_arguments, split_arguments, split_parameters};
use super::constants::{PinnedConstants, renumber_fields};
use super::types::{NEW_ALIGNMENT, PinnedTypes};
use crate::ir::{
    Attr, Attributes, Builder, Call, Function, Global, HandleMap, Inst, Kind, List, Module, Place, Type, TypeKind,
    Value,
};
use crate::{Error, ErrorKind};

/// LLVM's back ends hold no more values in one load or store.
const MOST_PIECES: usize = 1 << 16;

bridged! { impl Global {
    fn set_variable_alignment(self, bytes: u64) = jlir_variable_set_alignment;
}}

bridged! { impl Inst {
    fn delete(self) = jlir_inst_delete;
}}

/// If the layout of `module` aligns `i128` to less than 16 bytes, makes the module mean the same under one that does
/// not. Returns whether that changed it. No handle to its instructions may be in use.
///
/// # Errors
/// If a load, store or initial value cannot be taken apart. The module is then unchanged.
pub(crate) fn pin(module: Module<'_>, dialect: Dialect) -> Result<bool, Error> {
    // A module without a layout means that of its back end.
    if module.alignment_of(module.int_type(128)) >= NEW_ALIGNMENT || module.data_layout().is_empty() {
        return Ok(false);
    }
    let mut plan = Plan {
        module,
        types: PinnedTypes::new(module),
        constants: PinnedConstants::default(),
        arguments: SplitArguments::new(module, dialect),
        attribute_lists: HandleMap::default(),
        edits: Vec::new(),
    };
    for global in module.globals() {
        match global.as_function() {
            Some(function) => plan.add_function(function)?,
            None => plan.add_global(global)?,
        }
    }
    let changes = !plan.edits.is_empty();
    plan.edits.into_iter().for_each(|edit| edit.apply(module));
    Ok(changes)
}

/// A part of an aggregate in memory whose own layout stays.
struct Piece<'ir> {
    path: List<u32>,
    ty: Type<'ir>,
    offset: u64,
}

enum Edit<'ir> {
    Operand(Value<'ir>, u32, Value<'ir>),
    InnerType(Value<'ir>, Type<'ir>),
    Alignment(Global<'ir>, u64),
    FunctionAttributes(Function<'ir>, Attributes<'ir>),
    CallAttributes(Call<'ir>, Attributes<'ir>),
    SplitAccess(Inst<'ir>, Vec<Piece<'ir>>),
    SplitParameters(Function<'ir>, Type<'ir>),
    SplitArguments(Call<'ir>, Type<'ir>, Vec<bool>),
}

struct Plan<'ir> {
    module: Module<'ir>,
    types: PinnedTypes<'ir>,
    constants: PinnedConstants<'ir>,
    arguments: Option<SplitArguments<'ir>>,
    /// By the old list, and whether it is a call's.
    attribute_lists: HandleMap<(Attributes<'ir>, bool), Attributes<'ir>>,
    /// An instruction's operands are replaced before it is split.
    edits: Vec<Edit<'ir>>,
}

impl<'ir> Plan<'ir> {
    fn add_global(&mut self, global: Global<'ir>) -> Result<(), Error> {
        let (value, contents) = (global.value(), global.contents_type());
        if global.kind() == Kind::GlobalVariable && self.types.needs_alignment(contents) {
            self.edits.push(Edit::Alignment(global, value.pointer_alignment(self.module)));
        }
        let pinned = self.types.changed(contents);
        self.edits.extend(pinned.map(|pinned| Edit::InnerType(value, pinned)));
        let Some(initial) = global.initializer().filter(|_| pinned.is_some()) else {
            self.add_constant_operands(value);
            return Ok(());
        };
        let initial = self.constants.with_pinned_geps(initial, &mut self.types);
        let initial = self.constants.of_pinned_type(initial, &mut self.types, self.module).ok_or_else(|| {
            let message = format!("`{}` holds an address in an integer whose size depends on the LLVM", global.name());
            Error::new(ErrorKind::UnsupportedInput, message).with_remedy("give it a width that is a multiple of 128")
        })?;
        self.edits.push(Edit::Operand(value, 0, initial));
        Ok(())
    }

    fn add_function(&mut self, function: Function<'ir>) -> Result<(), Error> {
        if let Some(new) = self.new_attributes(function.value(), function.attributes(), function.parameter_count()) {
            self.edits.push(Edit::FunctionAttributes(function, new));
        }
        if let Some(new) = self.new_signature(function.signature(), function.value()) {
            self.edits.push(Edit::SplitParameters(function, new));
        }
        for block in function.blocks() {
            block.instructions().try_for_each(|inst| self.add_instruction(inst))?;
        }
        Ok(())
    }

    #[inline]
    fn add_instruction(&mut self, inst: Inst<'ir>) -> Result<(), Error> {
        self.add_constant_operands(inst.value());
        match inst.kind() {
            Kind::Gep | Kind::Alloca => self.add_address(inst),
            Kind::Load => self.add_access(inst, inst.ty())?,
            Kind::Store => self.add_access(inst, inst.operand(0).ty())?,
            kind if kind.is_call() => self.add_call(inst.as_call().expect("it is a call")),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn add_constant_operands(&mut self, user: Value<'ir>) {
        let mut index = 0;
        while let Some(old) = user.next_built_operand(&mut index) {
            let new = self.constants.with_pinned_geps(old, &mut self.types);
            if new != old {
                self.edits.push(Edit::Operand(user, index, new));
            }
            index += 1;
        }
    }

    fn add_address(&mut self, inst: Inst<'ir>) {
        let old = inst.inner_type().expect("a GEP or `alloca` has one");
        let Some(pinned) = self.types.changed(old) else { return };
        let mut operands: List<_> = inst.operands().collect();
        renumber_fields(&self.types, old, &mut operands);
        for (index, operand) in (0..).zip(operands).filter(|&(index, operand)| operand != inst.operand(index)) {
            self.edits.push(Edit::Operand(inst.value(), index, operand));
        }
        self.edits.push(Edit::InnerType(inst.value(), pinned));
    }

    /// Values keep their types, so a load or store of one that is not pinned goes piece by piece.
    fn add_access(&mut self, access: Inst<'ir>, ty: Type<'ir>) -> Result<(), Error> {
        if !self.is_loose_aggregate(ty) {
            return Ok(());
        }
        let (mut pieces, mut pending) = (Vec::new(), vec![Piece { path: List::new(), ty, offset: 0 }]);
        let mut budget = MOST_PIECES as u64;
        while let Some(whole) = pending.pop() {
            if !self.is_loose_aggregate(whole.ty) {
                pieces.push(whole);
                continue;
            }
            budget = budget.checked_sub(whole.ty.element_count()).ok_or_else(|| {
                let message = format!("a load or store has over {MOST_PIECES} parts, whose offsets depend on the LLVM");
                Error::new(ErrorKind::UnsupportedInput, message).at(access.value()).with_remedy("use `llvm.memcpy`")
            })?;
            for index in (0..whole.ty.element_count() as u32).rev() {
                let ty = whole.ty.element(index.into()).expect("the index is in range");
                let in_array = || self.module.alloc_size(ty).unwrap_or_default().wrapping_mul(index.into());
                let offset =
                    whole.offset.wrapping_add(self.module.field_offset(whole.ty, index).unwrap_or_else(in_array));
                pending.push(Piece { path: whole.path.iter().copied().chain([index]).collect(), ty, offset });
            }
        }
        self.edits.push(Edit::SplitAccess(access, pieces));
        Ok(())
    }

    #[inline]
    fn is_loose_aggregate(&mut self, ty: Type<'ir>) -> bool {
        matches!(ty.kind(), TypeKind::Struct | TypeKind::Array) && self.types.changed(ty).is_some()
    }

    fn add_call(&mut self, call: Call<'ir>) {
        // These intrinsics number the fields of their `elementtype`.
        if let Some(new) = self.new_attributes(call.value(), call.attributes(), call.argument_count())
            && !call.target().name_starts_with("llvm.preserve.")
        {
            self.edits.push(Edit::CallAttributes(call, new));
        }
        if let Some(new) = self.new_signature(call.signature(), call.target()) {
            self.edits.push(Edit::SplitArguments(call, new, signed_arguments(call)));
        }
    }

    fn new_signature(&mut self, signature: Type<'ir>, target: Value<'ir>) -> Option<Type<'ir>> {
        self.arguments.as_mut()?.new_signature(signature, target)
    }

    /// `old` with pinned types in `byval`, `sret` and the like, and the alignments that those implied.
    fn new_attributes(&mut self, owner: Value<'ir>, old: Attributes<'ir>, parameters: u32) -> Option<Attributes<'ir>> {
        let (module, types, is_call) = (self.module, &mut self.types, owner.kind().is_call());
        let new = *self.attribute_lists.entry((old, is_call)).or_insert_with(|| {
            let mut held = owner.attribute_types();
            if !held.iter().any(|&ty| types.needs_alignment(ty)) {
                return old;
            }
            held.iter_mut().for_each(|ty| *ty = types.changed(*ty).unwrap_or(*ty));
            let mut new = owner.attributes_with_types(&held);
            for place in (0..parameters).map(Place::Parameter).filter(|&place| old.get(place, Attr::Align).is_none()) {
                // Only a function's body relies on the alignment of its result.
                let result = (!is_call).then_some(Attr::StructRet);
                let mut in_memory =
                    [Attr::ByVal, Attr::ByRef, Attr::InAlloca, Attr::Preallocated].into_iter().chain(result);
                let pointee = in_memory.find_map(|attr| old.get(place, attr)?.ty());
                if let Some(pointee) = pointee.filter(|&ty| types.needs_alignment(ty)) {
                    new =
                        new.with(module, place, &[module.number_attribute(Attr::Align, module.alignment_of(pointee))]);
                }
            }
            new
        });
        (new != old).then_some(new)
    }
}

impl<'ir> Edit<'ir> {
    fn apply(self, module: Module<'ir>) {
        match self {
            Self::Operand(user, index, operand) => user.replace_operand(index, operand),
            Self::InnerType(value, ty) => value.set_inner_type(ty),
            Self::Alignment(variable, bytes) => variable.set_variable_alignment(bytes),
            Self::FunctionAttributes(function, attributes) => function.set_attributes(attributes),
            Self::CallAttributes(call, attributes) => call.set_attributes(attributes),
            Self::SplitAccess(access, pieces) => split_access(module, access, &pieces),
            Self::SplitParameters(function, signature) => split_parameters(function, signature),
            Self::SplitArguments(call, signature, is_signed) => split_arguments(call, signature, &is_signed),
        }
    }
}

fn split_access<'ir>(module: Module<'ir>, access: Inst<'ir>, pieces: &[Piece<'ir>]) {
    let (at, is_load) = (Builder::before(access), access.kind() == Kind::Load);
    let base = access.operand(u32::from(!is_load));
    let mut loaded = is_load.then(|| access.ty().poison());
    for Piece { path, ty, offset } in pieces {
        let address = at.inbounds_gep(module.int_type(8), base, &[module.int(64, offset.cast_signed())]);
        let alignment = 1 << (access.alignment() | offset).trailing_zeros();
        let part = match &mut loaded {
            Some(whole) => {
                let part = at.load(*ty, address, alignment);
                *whole = at.insert_value(*whole, part.value(), path);
                part
            }
            None => at.store(at.extract_value(access.operand(0), path), address, alignment),
        };
        part.set_volatile(access.is_volatile());
    }
    if let Some(whole) = loaded {
        if whole.kind().is_instruction() {
            whole.take_name(access.value());
        }
        access.replace_uses_with(whole);
    }
    access.delete();
}
