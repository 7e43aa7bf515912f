//! Allocations whose failure a landing pad catches.
//!
//! The intrinsic is always a plain call, which the optimisers may move or remove. So such an allocation invokes a function
//! that makes it, and nothing that is invoked may be inlined: the intrinsic would then unwind past the pad.

use juliair_core::inkwell::basic_block::BasicBlock;
use juliair_core::inkwell::module::Linkage;
use juliair_core::inkwell::values::{FunctionValue, IntValue, PointerValue};
use juliair_core::ir::{Attr, Function, Kind, Place};
use juliair_core::{Error, ErrorKind};

use super::emit::GcBuilder;

impl<'ctx> GcBuilder<'_, 'ctx> {
    /// Until this is called again, each allocation unwinds to the landing pad that starts `handler` if it fails, and not
    /// out of the function. It ends the builder's block as an `invoke` does, and is never removed or moved.
    ///
    /// It has no effect unless the [allocator may unwind](crate::Collector::with_unwinding_allocator).
    pub fn catch_allocations_in(&self, handler: Option<BasicBlock<'ctx>>) {
        self.handler.set(handler.filter(|_| self.collector().allocator_unwinds()));
    }

    /// An array is given its `length` before it is returned.
    pub(super) fn invoke_allocation(
        &self,
        handler: BasicBlock<'ctx>,
        word_tag: u32,
        [size, tag]: [IntValue<'ctx>; 2],
        length: Option<IntValue<'ctx>>,
    ) -> Result<PointerValue<'ctx>, Error> {
        let thread = self.thread()?;
        let block = self.builder.get_insert_block().expect("the builder has just emitted code");
        let is_at_end = block.get_terminator().is_none();
        if !is_at_end || handler.get_parent() != block.get_parent() {
            return Err(Error::new(ErrorKind::InvalidIr, "an allocation cannot unwind to its handler from here")
                .with_remedy("emit it at the end of a block of the handler's function, or call `catch_allocations_in(None)`"));
        }
        let allocating = self.allocating_function(word_tag, length.is_some())?;
        let arguments = [thread.into(), size.into(), tag.into(), length.unwrap_or(size).into()];
        let next = self.context.insert_basic_block_after(block, "allocated");
        let object = self.builder.build_invoke(allocating, &arguments, next, handler, "")?;
        self.builder.position_at_end(next);
        Ok(object.try_as_basic_value().unwrap_basic().into_pointer_value())
    }

    fn allocating_function(&self, word_tag: u32, is_array: bool) -> Result<FunctionValue<'ctx>, Error> {
        let name = format!("juliair.allocate_{}.{word_tag}", if is_array { "array" } else { "object" });
        if let Some(known) = self.module.get_function(&name) {
            return Ok(known);
        }
        let word = self.word_type().into();
        let signature = self.tracked_type().fn_type(&[self.pointer_type(0).into(), word, word, word], false);
        let function = self.module.add_function(&name, signature, Some(Linkage::Internal));
        self.mark_thread_parameter(function, 0);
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
