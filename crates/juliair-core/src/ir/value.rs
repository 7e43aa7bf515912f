//! What every value has: a kind, a type, a name, operands and uses.

use std::fmt;

use super::{Block, Call, Function, Global, Inst, Kind, List, Module, Phi, Type};
use crate::ffi::{Output, Sink, Slice};

handle! {
    /// Any LLVM value.
    pub Value
}

/// One operand of one user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Use<'ir> {
    user: Value<'ir>,
    index: u32,
}

impl<'ir> Use<'ir> {
    /// The instruction or constant that has the operand.
    pub fn user(self) -> Value<'ir> {
        self.user
    }

    /// Which of its operands it is.
    pub fn index(self) -> u32 {
        self.index
    }
}

bridged! { impl Value {
    /// What the value is.
    pub fn kind(self) -> Kind = jlir_value_kind;
    /// Like [`Value::kind`], but a constant expression answers with its opcode.
    pub fn operator(self) -> Kind = jlir_value_operator;
    /// The value's type.
    pub fn ty(self) -> Type<'ir> = jlir_value_type;
    /// The code of inline assembly; empty for any other value.
    pub fn assembly(self) => String = jlir_value_assembly;
    /// Whether the value has a name.
    pub fn has_name(self) -> bool = jlir_value_has_name;
    /// Must not outlive the name, so it stays inside this crate.
    pub(crate) fn borrow_name(self) -> &'ir [u8] = jlir_value_name;
    fn set_name_bytes(self, name: &[u8]) = jlir_value_set_name;
    /// Moves the name of `other` to this value.
    pub fn take_name(self, other: Value<'ir>) = jlir_value_take_name;
    /// The number of operands of an instruction or constant.
    pub fn operand_count(self) -> u32 = jlir_value_operand_count;
    /// The operand at `index`, if there is one.
    pub fn try_operand(self, index: u32) -> Option<Value<'ir>> = jlir_value_operand;
    /// Whether anything uses the value. Uses of plain constants, such as numbers, are not tracked.
    pub fn is_used(self) -> bool = jlir_value_is_used;
    /// Whether exactly one operand uses the value.
    pub fn has_one_use(self) -> bool = jlir_value_has_one_use;
    /// The operands that use the value, most recent first.
    pub fn uses(self) => List<Use<'ir>> = jlir_value_uses;
    /// The pointer behind any casts and GEPs of zero.
    pub fn strip_pointer_casts(self) -> Value<'ir> = jlir_value_strip_pointer_casts;
    /// The pointer behind any casts and `inbounds` GEPs.
    pub fn strip_inbounds_offsets(self) -> Value<'ir> = jlir_value_strip_inbounds_offsets;
    /// The object that a pointer is based on, as far as LLVM sees in a few steps.
    pub fn underlying_object(self) -> Value<'ir> = jlir_value_underlying_object;
    /// Whether the value is a constant of all zero bits.
    pub fn is_null(self) -> bool = jlir_value_is_null;
    fn read_constant_int(self, signed: bool, out: &mut u64) -> bool = jlir_value_constant_int;
    /// An element of a constant struct, array or vector.
    pub fn constant_element(self, index: u32) -> Option<Value<'ir>> = jlir_value_constant_element;
    /// The alignment that a pointer is known to have.
    pub fn pointer_alignment(self, module: Module<'ir>) -> u64 = jlir_value_pointer_alignment;
    /// The type that a GEP, instruction or constant, indexes into.
    pub fn gep_source_type(self) -> Option<Type<'ir>> = jlir_gep_source_type;
    /// Whether the value is an `inbounds` GEP.
    pub fn is_inbounds_gep(self) -> bool = jlir_gep_is_inbounds;
    fn read_gep_offset(self, module: Module<'ir>, out: &mut i64) -> bool = jlir_gep_constant_offset;
    fn raw_parameter_index(self) -> u32 = jlir_argument_index;
}}

impl<'ir> Value<'ir> {
    /// This handle as a plain value, whatever subclass it is reached from.
    #[inline]
    pub fn value(self) -> Self {
        self
    }

    /// The name for messages, with bytes that are not UTF-8 replaced.
    pub fn name(self) -> String {
        String::from_utf8_lossy(self.borrow_name()).into_owned()
    }

    /// The exact name.
    pub fn name_bytes(self) -> Vec<u8> {
        self.borrow_name().to_vec()
    }

    /// Whether the name is `name`.
    #[inline]
    pub fn is_named(self, name: &str) -> bool {
        self.borrow_name() == name.as_bytes()
    }

    /// Whether the name is one of `names`.
    #[inline]
    pub fn is_named_any(self, names: &[&str]) -> bool {
        let name = self.borrow_name();
        names.iter().any(|wanted| name == wanted.as_bytes())
    }

    /// Whether the name starts with `prefix`.
    #[inline]
    pub fn name_starts_with(self, prefix: &str) -> bool {
        self.borrow_name().starts_with(prefix.as_bytes())
    }

    /// Renames the value; LLVM adds a number if the name is taken.
    pub fn set_name(self, name: impl AsRef<[u8]>) {
        self.set_name_bytes(name.as_ref());
    }

    /// Names a new instruction. What a [`Builder`](super::Builder) folded to a constant, or to a
    /// value that has a name already, is left alone.
    #[inline]
    pub fn named(self, name: &str) -> Self {
        if self.kind().is_instruction() && !self.has_name() {
            self.set_name(name);
        }
        self
    }

    /// The operand at `index`.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    #[track_caller]
    pub fn operand(self, index: u32) -> Self {
        self.try_operand(index).expect("the value has no such operand")
    }

    /// The operands in order. A call's last one is its target.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = Value<'ir>> {
        (0..self.operand_count()).map_while(move |index| self.try_operand(index))
    }

    /// The users, once for each of [`Value::uses`].
    #[inline]
    pub fn users(self) -> impl DoubleEndedIterator<Item = Value<'ir>> {
        self.uses().into_iter().map(Use::user)
    }

    /// An integer constant, zero-extended, if it fits.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        let mut bits = 0;
        self.read_constant_int(false, &mut bits).then_some(bits)
    }

    /// An integer constant, sign-extended, if it fits.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        let mut bits = 0;
        self.read_constant_int(true, &mut bits).then_some(bits.cast_signed())
    }

    /// The bytes that a scalar GEP with constant indices adds to its base.
    #[inline]
    pub fn gep_constant_offset(self, module: Module<'ir>) -> Option<i64> {
        let mut offset = 0;
        self.read_gep_offset(module, &mut offset).then_some(offset)
    }

    /// The position of a function's parameter.
    #[inline]
    pub fn parameter_index(self) -> Option<u32> {
        Some(self.raw_parameter_index()).filter(|&index| index != u32::MAX)
    }

    /// The value as an instruction.
    #[inline]
    pub fn as_inst(self) -> Option<Inst<'ir>> {
        self.kind().is_instruction().then_some(Inst(self))
    }

    /// The value as a `call`, `invoke` or `callbr`.
    #[inline]
    pub fn as_call(self) -> Option<Call<'ir>> {
        self.kind().is_call().then_some(Call(Inst(self)))
    }

    /// The value as a phi.
    #[inline]
    pub fn as_phi(self) -> Option<Phi<'ir>> {
        (self.kind() == Kind::Phi).then_some(Phi(Inst(self)))
    }

    /// The value as a basic block.
    #[inline]
    pub fn as_block(self) -> Option<Block<'ir>> {
        (self.kind() == Kind::Block).then_some(Block(self))
    }

    /// The value as a global of any kind.
    #[inline]
    pub fn as_global(self) -> Option<Global<'ir>> {
        self.kind().is_global().then_some(Global(self))
    }

    /// The value as a function.
    #[inline]
    pub fn as_function(self) -> Option<Function<'ir>> {
        (self.kind() == Kind::Function).then_some(Function(Global(self)))
    }

    /// The text of each value. Printing one takes time in the size of its function; this takes
    /// that time once.
    pub fn print_all(values: &[Self]) -> Vec<String> {
        unsafe extern "C" {
            fn jlir_values_print(values: Slice<'_, Value<'_>>, out: Sink<'_, u8>);
        }
        let mut printed = String::new();
        // SAFETY: the signature mirrors the bridge's, and the handles are live.
        unsafe { jlir_values_print(Slice::new(values), printed.sink()) };
        printed.split_terminator('\0').map(|text| text.trim().to_owned()).collect()
    }
}

/// An instruction prints whole, and anything else as an operand.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::print_all(&[*self]).concat())
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
