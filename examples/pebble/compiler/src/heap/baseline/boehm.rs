//! Boehm's collector, for one thread. Its objects need no header.

use anyhow::Result;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::{IntValue, PointerValue};
use juliair_heap::{Elements, Kind};

use super::Baseline;
use crate::emit::{WORD, add_attributes};
use crate::heap::Heap;

impl<'ctx> Baseline<'_, 'ctx> {
    pub(super) fn start_boehm(&self) -> Result<()> {
        let (void, int, pointer) = (self.context.void_type(), self.context.i32_type(), self.reference_type());
        let base = self.builder.build_alloca(pointer.array_type(2), "stack_base")?;
        self.call("GC_get_stack_base", int.fn_type(&[pointer.into()], false), &[base.into()])?;
        self.call(
            "GC_set_stackbottom",
            void.fn_type(&[pointer.into(); 2], false),
            &[pointer.const_null().into(), base.into()],
        )?;
        // No field holds a pointer into an object. Otherwise each would get another byte, and a pair twice its size.
        self.call("GC_set_all_interior_pointers", void.fn_type(&[int.into()], false), &[int.const_zero().into()])?;
        self.call("GC_init", void.fn_type(&[], false), &[])?;
        Ok(())
    }

    pub(super) fn allocate_from_boehm(&self, kind: Kind, bytes: IntValue<'ctx>) -> Result<PointerValue<'ctx>> {
        let is_plain = kind.references() == 0 && kind.elements() != Some(Elements::References);
        let signature = self.reference_type().fn_type(&[bytes.get_type().into()], false);
        let allocator = self.external(if is_plain { "GC_malloc_atomic" } else { "GC_malloc" }, signature);
        add_attributes(allocator, &["nounwind"]);
        let is_new = self.context.create_enum_attribute(Attribute::get_named_enum_kind_id("noalias"), 0);
        allocator.add_attribute(AttributeLoc::Return, is_new);
        let object = self.builder.build_call(allocator, &[bytes.into()], "")?.try_as_basic_value().unwrap_basic();
        if is_plain {
            self.builder.build_memset(
                object.into_pointer_value(),
                WORD as u32,
                self.context.i8_type().const_zero(),
                bytes,
            )?;
        }
        Ok(object.into_pointer_value())
    }
}
