//! Functions and other globals.

use super::{
    Attr, Attribute, Attributes, Block, Call, Inst, LlvmIntrinsic, Metadata, MetadataKind, Module, Place, Type, Value,
};

handle! {
    /// A function, global variable, alias or indirect function.
    pub Global: Value
}

handle! {
    /// A function, defined or declared.
    pub Function: Global
}

bridged! { impl Global {
    /// The module that holds the global.
    pub fn module(self) -> Module<'ir> = jlir_global_module;
    /// The type of what the global points to: a function's signature, or a variable's contents.
    pub fn contents_type(self) -> Type<'ir> = jlir_global_contents_type;
    /// Whether the global is defined elsewhere.
    pub fn is_declaration(self) -> bool = jlir_global_is_declaration;
    /// Whether other modules cannot refer to the global.
    pub fn has_local_linkage(self) -> bool = jlir_global_is_local;
    /// Whether linking may put a definition that behaves differently in the place of this one.
    pub fn is_interposable(self) -> bool = jlir_global_is_interposable;
    /// Whether this is a variable that is marked `constant`.
    pub fn is_constant_variable(self) -> bool = jlir_global_is_constant;
    /// The value of one of a variable's string attributes; empty if it has none.
    pub fn variable_attribute(self, key: &str) -> &'ir [u8] = jlir_global_variable_attribute;
    /// A variable's initial value.
    pub fn initializer(self) -> Option<Value<'ir>> = jlir_global_initializer;
    /// The attached metadata of one kind.
    pub fn metadata(self, kind: MetadataKind) -> Option<Metadata<'ir>> = jlir_global_metadata;
}}

#[derive(Clone, Copy)]
#[repr(C)]
struct DirectCall<'ir>(Call<'ir>, Function<'ir>);

bridged! { impl Function {
    fn direct_call_list(self) => Vec<DirectCall<'ir>> = jlir_function_direct_calls;
    /// The entry block, unless this is a declaration.
    pub fn entry(self) -> Option<Block<'ir>> = jlir_function_entry;
    /// The parameter at `index`.
    pub fn parameter(self, index: u32) -> Option<Value<'ir>> = jlir_function_parameter;
    /// The number of fixed parameters.
    pub fn parameter_count(self) -> u32 = jlir_function_parameter_count;
    /// LLVM's number for the calling convention.
    pub fn calling_convention(self) -> u32 = jlir_function_convention;
    /// Sets the calling convention.
    pub fn set_calling_convention(self, convention: u32) = jlir_function_set_convention;
    /// The attributes.
    pub fn attributes(self) -> Attributes<'ir> = jlir_function_attributes;
    /// Replaces the attributes.
    pub fn set_attributes(self, attributes: Attributes<'ir>) = jlir_function_set_attributes;
    /// Adds an empty block before another, or else at the end.
    pub fn add_block(self, name: &str, before: Option<Block<'ir>>) -> Block<'ir> = jlir_function_add_block;
    fn llvm_intrinsic_id(self) -> u32 = jlir_function_intrinsic_id;
}}

impl<'ir> Function<'ir> {
    /// The function's type.
    #[inline]
    pub fn signature(self) -> Type<'ir> {
        self.contents_type()
    }

    /// The fixed parameters in order.
    #[inline]
    pub fn parameters(self) -> impl Iterator<Item = Value<'ir>> {
        (0..).map_while(move |index| self.parameter(index))
    }

    /// The blocks in layout order.
    #[inline]
    pub fn blocks(self) -> impl Iterator<Item = Block<'ir>> {
        std::iter::successors(self.entry(), |block| block.next())
    }

    /// The instructions in layout order; see [`Block::instructions`].
    #[inline]
    pub fn instructions(self) -> impl Iterator<Item = Inst<'ir>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The direct calls that this function makes, in layout order, each with its callee. They are
    /// found in one sweep, several times faster than by [`Function::instructions`].
    #[inline]
    pub fn calls_made(self) -> impl DoubleEndedIterator<Item = (Call<'ir>, Function<'ir>)> {
        self.direct_call_list().into_iter().map(|DirectCall(call, callee)| (call, callee))
    }

    /// The direct calls of this function in the whole module, most recent first. A function pass
    /// that filters these takes time in the size of the module, for each function.
    pub fn calls(self) -> impl DoubleEndedIterator<Item = Call<'ir>> {
        self.uses()
            .into_iter()
            .filter_map(|site| site.user().as_call().filter(|call| site.index() + 1 == call.operand_count()))
    }

    /// Whether the function itself has an attribute.
    #[inline]
    pub fn has_attribute(self, attr: Attr) -> bool {
        self.attributes().get(Place::Function, attr).is_some()
    }

    /// The value of one of the function's own string attributes.
    #[inline]
    pub fn string_attribute(self, key: &str) -> Option<&'ir str> {
        self.attributes().get_string(Place::Function, key).map(Attribute::string)
    }

    /// Adds attributes, replacing any of the same kinds.
    pub fn add_attributes(self, place: Place, added: &[Attribute<'ir>]) {
        self.set_attributes(self.attributes().with(self.module(), place, added));
    }

    /// Which of LLVM's intrinsics this is. Julia's `llvm.julia.*` functions are none of them.
    #[inline]
    pub fn llvm_intrinsic(self) -> Option<LlvmIntrinsic> {
        LlvmIntrinsic::from_id(self.llvm_intrinsic_id())
    }
}
