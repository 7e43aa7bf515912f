//! The attributes that Julia's signatures use.

use juliair_core::inkwell::attributes::Attribute;
use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::types::{AnyType, BasicTypeEnum};
use juliair_core::ir::llvm_major_version;

#[derive(Clone, Copy, Debug)]
pub(super) enum Attr<'ctx> {
    /// One of LLVM's that has no value.
    Flag(&'static str),
    NoCapture,
    Align(u64),
    Dereferenceable(u64),
    Sret(BasicTypeEnum<'ctx>),
    GcStack,
    ReturnRoots(u64),
}

impl<'ctx> Attr<'ctx> {
    pub(super) fn create(self, context: &'ctx Context) -> Attribute {
        let numeric = |name, value| context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value);
        match self {
            Self::Flag(name) => numeric(name, 0),
            // No bit set is `captures(none)`.
            Self::NoCapture => numeric(if llvm_major_version() >= 21 { "captures" } else { "nocapture" }, 0),
            Self::Align(bytes) => numeric("align", bytes),
            Self::Dereferenceable(bytes) => numeric("dereferenceable", bytes),
            Self::Sret(ty) => {
                context.create_type_attribute(Attribute::get_named_enum_kind_id("sret"), ty.as_any_type_enum())
            }
            Self::GcStack => context.create_string_attribute("gcstack", ""),
            Self::ReturnRoots(count) => context.create_string_attribute("julia.return_roots", &count.to_string()),
        }
    }
}
