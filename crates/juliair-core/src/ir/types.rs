//! Types, and the constants of a type.

use std::fmt;

use super::{List, TypeKind, Value};

handle! {
    /// An LLVM type. Equal types have equal handles.
    pub Type
}

bridged! { impl Type {
    /// What the type is.
    pub fn kind(self) -> TypeKind = jlir_type_kind;
    fn raw_address_space(self) -> u32 = jlir_type_address_space;
    fn raw_int_width(self) -> u32 = jlir_type_int_width;
    /// A vector's element type, or else the type itself.
    pub fn scalar(self) -> Type<'ir> = jlir_type_scalar;
    /// A vector of the same length with other elements, or else `scalar` itself.
    pub fn with_scalar(self, scalar: Type<'ir>) -> Type<'ir> = jlir_type_with_scalar;
    /// The number of fields or elements of a struct, array or fixed vector; else 0.
    pub fn element_count(self) -> u64 = jlir_type_element_count;
    /// A struct's field, or for any index the element of an array or vector.
    pub fn element(self, index: u64) -> Option<Type<'ir>> = jlir_type_element;
    /// A signature's return type.
    pub fn result(self) -> Option<Type<'ir>> = jlir_type_result;
    /// A signature's fixed parameters.
    pub fn parameters(self) => List<Type<'ir>> = jlir_type_parameters;
    /// Whether this is a signature that takes further arguments.
    pub fn is_variadic(self) -> bool = jlir_type_is_variadic;
    /// The array of `count` of this type.
    pub fn array(self, count: u64) -> Type<'ir> = jlir_type_array;
    /// The vector of `count` of this type.
    pub fn vector(self, count: u32) -> Type<'ir> = jlir_type_vector;
    /// The signature that returns this type.
    pub fn function(self, parameters: &[Type<'ir>], variadic: bool) -> Type<'ir> = jlir_type_function;
    fn print(self) => String = jlir_type_print;

    fn try_constant(self, number: i64) -> Option<Value<'ir>> = jlir_constant_int;
    /// The constant of all zero bits.
    pub fn null(self) -> Value<'ir> = jlir_constant_null;
    /// `undef`.
    pub fn undef(self) -> Value<'ir> = jlir_constant_undef;
    /// `poison`.
    pub fn poison(self) -> Value<'ir> = jlir_constant_poison;
    /// The constant struct, array or vector of some elements, if they are constants that fit.
    pub fn constant_aggregate(self, elements: &[Value<'ir>]) -> Option<Value<'ir>> = jlir_constant_aggregate;
    /// Inline assembly of this signature, if the constraints fit it.
    pub fn inline_asm(self, code: &str, constraints: &str, side_effects: bool) -> Option<Value<'ir>> = jlir_inline_asm;
}}

impl<'ir> Type<'ir> {
    /// The address space of a pointer, or of a vector of pointers.
    #[inline]
    pub fn address_space(self) -> Option<u32> {
        Some(self.raw_address_space()).filter(|&space| space != u32::MAX)
    }

    /// An integer's width in bits.
    #[inline]
    pub fn int_width(self) -> Option<u32> {
        Some(self.raw_int_width()).filter(|&bits| bits != 0)
    }

    /// Whether this is one pointer.
    #[inline]
    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::Pointer
    }

    /// Whether this is `void`.
    #[inline]
    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::Void
    }

    /// Whether this is a vector, fixed or scalable.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self.kind(), TypeKind::Vector | TypeKind::ScalableVector)
    }

    /// Whether this is a floating-point scalar.
    #[inline]
    pub fn is_floating_point(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::Half | TypeKind::BFloat | TypeKind::Float | TypeKind::Double | TypeKind::WideFloat
        )
    }

    /// An integer constant, sign-extended or truncated to fit; for a vector, in every lane.
    ///
    /// # Panics
    /// If this is not an integer or a vector of them.
    #[inline]
    #[track_caller]
    pub fn constant(self, number: i64) -> Value<'ir> {
        self.try_constant(number).expect("an integer constant needs an integer type")
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print())
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
