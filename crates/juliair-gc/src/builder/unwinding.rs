//! Calls and allocations that unwind to a landing pad.
//!
//! The intrinsic of an allocation is always a plain call, which the optimisers may move or remove. So such an allocation invokes a function
//! that makes it, and nothing that is invoked may be inlined: the intrinsic would then unwind past the pad.

use juliair_core::inkwell::basic_block::BasicBlock;
use juliair_core::inkwell::values::{FunctionValue, IntValue, PointerValue};
use juliair_core::ir::{Attr, Function, Kind, Place};
use juliair_core::{Error, ErrorKind};

use super::emit::GcBuilder;

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// Until this is called again, each [call](GcBuilder::call) unwinds to the landing pad that starts `handler`, and not out
    /// of the function. So does each allocation, if the [allocator may unwind](crate::Collector::with_unwinding_allocator);
    /// it is then never removed or moved. Each ends the builder's block as an `invoke` does, and moves it to a new one.
    pub fn unwind_to(&self, handler: Option<BasicBlock<'ctx>>) {
        self.handler.set(handler);
    }

    /// The builder's block and the handler, if there is one.
    pub(super) fn checked_handler(&self) -> Result<Option<(BasicBlock<'ctx>, BasicBlock<'ctx>)>, Error> {
        let Some((block, handler)) = self.builder.get_insert_block().zip(self.handler.get()) else { return Ok(None) };
        if block.get_terminator().is_some() || handler.get_parent() != block.get_parent() {
            return Err(Error::new(ErrorKind::InvalidIr, "nothing can unwind to the handler from here")
                .with_remedy("emit this at the end of a block of the handler's function, or call `unwind_to(None)`"));
        }
        Ok(Some((block, handler)))
    }

    /// An array is given its `length` before it is returned.
    pub(super) fn invoke_allocation(
        &self,
        word_tag: u32,
        [size, tag]: [IntValue<'ctx>; 2],
        length: Option<IntValue<'ctx>>,
    ) -> Result<PointerValue<'ctx>, Error> {
        let allocating = self.allocating_function(word_tag, length.is_some())?;
        let object = self.call(allocating, &[size.into(), tag.into(), length.unwrap_or(size).into()])?;
        Ok(object.expect("it returns the object").into_pointer_value())
    }

    fn allocating_function(&self, word_tag: u32, is_array: bool) -> Result<FunctionValue<'ctx>, Error> {
        let name = format!("juliair.allocate_{}.{word_tag}", if is_array { "array" } else { "object" });
        if let Some(known) = self.module.get_function(&name) {
            return Ok(known);
        }
        let word = self.word_type().into();
        let function = self.add_function(&name, self.function_type(&[word; 3], Some(self.tracked_type().into()))?);
        let builder = self.context.create_builder();
        builder.position_at_end(self.context.append_basic_block(function, ""));
        let [size, tag, length] = [1, 2, 3].map(|index| function.get_params()[index].into_int_value());
        let inner = GcBuilder::new(&self.runtime, self.module, &builder)?;
        builder.build_return(Some(&inner.new_object(word_tag, size, tag, is_array.then_some(length))?))?;
        Ok(function)
    }
}

pub(super) fn keep_invoked_functions_apart(function: Function<'_>) {
    let module = function.module();
    let invokes = function.blocks().map(|block| block.terminator()).filter(|end| end.kind() == Kind::Invoke);
    for call in invokes.filter_map(|invoke| invoke.as_call()) {
        let attributes = call.attributes().without_kind(module, Place::Function, Attr::AlwaysInline);
        call.set_attributes(attributes.with(module, Place::Function, &[module.attribute(Attr::NoInline)]));
    }
}
