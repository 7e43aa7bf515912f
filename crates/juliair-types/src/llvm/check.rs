//! Whether a data layout places things where Julia does.

use std::fmt;

use juliair_core::dialect::address_space;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::TargetData;
use juliair_core::inkwell::types::BasicTypeEnum;
use juliair_core::{Runtime, inspect_trusted};

use super::Lowering;
use super::lowering::Flavour;
use crate::Type;
use crate::error::Result;
use crate::layout::Contents;
use crate::model::{Id, Store};

/// What a [`LayoutDivergence`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LayoutProperty {
    /// `sizeof`, which must cover what LLVM stores and fit in what it allocates. LLVM's figure is
    /// the bound that is violated.
    Size,
    /// The distance between values in an array.
    AllocationSize,
    /// The alignment.
    Alignment,
    /// The offset of a field, or of a union's selector, within the value that holds it.
    Offset,
    /// The size of a reference.
    PointerSize,
}

/// A difference between Julia's layout of a type and the layout of its LLVM type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayoutDivergence {
    path: String,
    property: LayoutProperty,
    julia: u64,
    llvm: u64,
}

impl LayoutDivergence {
    /// The type, and the fields that lead to the place, as in `Sample.value`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What differs.
    pub fn property(&self) -> LayoutProperty {
        self.property
    }

    /// Julia's figure, in bytes.
    pub fn julia(&self) -> u64 {
        self.julia
    }

    /// LLVM's figure, in bytes.
    pub fn llvm(&self) -> u64 {
        self.llvm
    }
}

impl fmt::Display for LayoutDivergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let property = match self.property {
            LayoutProperty::Size => "size",
            LayoutProperty::AllocationSize => "allocation size",
            LayoutProperty::Alignment => "alignment",
            LayoutProperty::Offset => "offset",
            LayoutProperty::PointerSize => "pointer size",
        };
        write!(f, "{}: the {property} is {} in Julia and {} in LLVM", self.path, self.julia, self.llvm)
    }
}

impl<'ctx> Lowering<'_, 'ctx> {
    /// Where code for `data_layout` would address values of `ty` otherwise than Julia does. Of a
    /// tuple's run of equal elements, only the first is looked into.
    ///
    /// ```
    /// # use juliair_types::{Dialect, Lowering, Target, Types, Version, inkwell::context::Context};
    /// let (types, context) = (Types::new(Dialect::new(Version::V1_12), Target::X86_64), Context::create());
    /// let spirv = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";
    /// let found = Lowering::new(&types, &context).check_layout(types.parse("Int128")?, spirv)?;
    /// assert_eq!(found[0].to_string(), "Int128: the alignment is 16 in Julia and 8 in LLVM");
    /// # Ok::<(), juliair_types::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the data layout is invalid, or the type cannot be lowered.
    pub fn check_layout(&self, ty: Type<'_>, data_layout: &str) -> Result<Vec<LayoutDivergence>> {
        // LLVM's own constructor exits on bad text.
        let (scratch, runtime) = (self.context.create_module(""), Runtime::new(self.types.dialect()));
        if data_layout.contains('\0')
            || !inspect_trusted(&scratch, &runtime, |cx| cx.module().set_data_layout(data_layout))
        {
            fail!(Target, "`{data_layout}` is not a valid data layout");
        }
        self.divergences(ty, TargetData::create(data_layout))
    }

    /// Fails if `module` has a data layout, and that diverges for `ty` in one of `properties`.
    pub(super) fn require_layout(
        &self,
        module: &Module<'ctx>,
        ty: Type<'_>,
        properties: &[LayoutProperty],
    ) -> Result<()> {
        let layout = module.get_data_layout().as_str().to_string_lossy().into_owned();
        if layout.is_empty() {
            return Ok(());
        }
        let found = self.divergences(ty, TargetData::create(&layout))?;
        if let Some(divergence) = found.iter().find(|divergence| properties.contains(&divergence.property)) {
            fail!(Target, "{divergence}: give the module the data layout of this Julia's own modules");
        }
        Ok(())
    }

    fn divergences(&self, ty: Type<'_>, data: TargetData) -> Result<Vec<LayoutDivergence>> {
        let (id, path, is_boxed, is_ghost) = (self.types.own(ty), ty.to_string(), ty.is_boxed(), ty.is_ghost()?);
        let mut check = Check { lowering: self, data, found: Vec::new() };
        let mut store = self.types.store();
        if is_boxed {
            check.reference(&store, &path);
        } else if !is_ghost {
            check.value(&mut store, id, &path)?;
        }
        Ok(check.found)
    }
}

struct Check<'a, 't, 'ctx> {
    lowering: &'a Lowering<'t, 'ctx>,
    data: TargetData,
    found: Vec<LayoutDivergence>,
}

impl<'ctx> Check<'_, '_, 'ctx> {
    fn compare(&mut self, path: &str, property: LayoutProperty, julia: u64, llvm: u64) {
        if julia != llvm {
            self.found.push(LayoutDivergence { path: path.to_owned(), property, julia, llvm });
        }
    }

    fn reference(&mut self, store: &Store, path: &str) {
        let size = self.data.get_store_size(&self.lowering.pointer(address_space::TRACKED));
        self.compare(path, LayoutProperty::PointerSize, store.target.pointer_size(), size);
    }

    fn value(&mut self, store: &mut Store, id: Id, path: &str) -> Result<()> {
        let (shape, lowered) = (store.shape(id)?, self.lowering.lower(store, id, Flavour::Julia)?);
        let Some(ty) = lowered.ty else { return Ok(()) };
        let (stored, allocated) = (self.data.get_store_size(&ty), self.data.get_abi_size(&ty));
        self.compare(path, LayoutProperty::Size, shape.size, shape.size.clamp(stored, allocated));
        self.compare(path, LayoutProperty::AllocationSize, shape.size.next_multiple_of(shape.alignment), allocated);
        self.compare(path, LayoutProperty::Alignment, shape.alignment, self.data.get_abi_alignment(&ty).into());
        for (run, elements) in shape.fields.iter().zip(lowered.elements.iter()).filter(|(run, _)| run.slot.size > 0) {
            let path_of = |index| format!("{path}.{}", store.field_name(id, run.first_index + index));
            let (field, second) = (path_of(0), (run.count > 1).then(|| path_of(1)));
            self.compare(&field, LayoutProperty::Offset, run.offset, self.offset(ty, elements.start));
            match run.slot.contents {
                Contents::Reference => self.reference(store, &field),
                Contents::Inline(_) => self.value(store, run.ty, &field)?,
                Contents::Union(..) => {
                    let (julia, llvm) = (run.offset + run.slot.size - 1, self.offset(ty, elements.end - 1));
                    self.compare(&format!("{field}.selector"), LayoutProperty::Offset, julia, llvm);
                }
            }
            if let Some(second) = second {
                let (julia, llvm) = (run.offset + run.slot.size, self.offset(ty, elements.start + 1));
                self.compare(&second, LayoutProperty::Offset, julia, llvm);
            }
        }
        Ok(())
    }

    fn offset(&self, aggregate: BasicTypeEnum<'ctx>, element: u32) -> u64 {
        match aggregate {
            BasicTypeEnum::StructType(fields) => self.data.offset_of_element(&fields, element).unwrap_or_default(),
            BasicTypeEnum::ArrayType(array) => u64::from(element) * self.data.get_abi_size(&array.get_element_type()),
            BasicTypeEnum::VectorType(vector) => {
                u64::from(element) * self.data.get_bit_size(&vector.get_element_type()) / 8
            }
            _ => 0,
        }
    }
}
