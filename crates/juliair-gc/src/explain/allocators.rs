//! The calls whose purpose is to make an object.

use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Call, Kind};

use super::names::{callee_name, type_name};

/// The runtime's functions that take a plain value and return it as an object, by their last word.
const BOXES: &[(&str, &str)] = &[
    ("int16", "Int16"),
    ("int32", "Int32"),
    ("int64", "Int64"),
    ("uint16", "UInt16"),
    ("uint32", "UInt32"),
    ("uint64", "UInt64"),
    ("float32", "Float32"),
    ("float64", "Float64"),
    ("char", "Char"),
    ("ssavalue", "SSAValue"),
    ("slotnumber", "SlotNumber"),
    ("voidpointer", "Ptr"),
];

/// How the names of the runtime's other allocators start, after `jl_` or `ijl_`, and what each makes.
const RUNTIME: &[(&str, &str)] = &[
    ("alloc_genericmemory", "Memory"),
    ("genericmemory_copy_slice", "Memory"),
    ("genericmemory_slice", "Memory"),
    ("string_to_genericmemory", "Memory"),
    ("ptr_to_genericmemory", "Memory"),
    ("f_memorynew", "Memory"),
    ("alloc_array", "Array"),
    ("new_array", "Array"),
    ("reshape_array", "Array"),
    ("ptr_to_array", "Array"),
    ("string_to_array", "Array"),
    ("alloc_string", "String"),
    ("pchar_to_string", "String"),
    ("cstr_to_string", "String"),
    ("array_to_string", "String"),
    ("genericmemory_to_string", "String"),
    ("alloc_svec", "SimpleVector"),
    ("f_tuple", "Tuple"),
    ("f__expr", "Expr"),
    ("copy_ast", "Expr"),
    ("new_task", "Task"),
    ("new_struct", ""),
    ("new_bits", ""),
    ("new_opaque_closure", ""),
    // In code that has been lowered already.
    ("gc_alloc_typed", ""),
    ("gc_small_alloc", ""),
    ("gc_pool_alloc", ""),
    ("gc_big_alloc", ""),
];

/// Whole names, where others start alike and allocate nothing.
const RUNTIME_EXACTLY: &[(&str, &str)] =
    &[("genericmemory_copy", "Memory"), ("array_copy", "Array"), ("f_svec", "SimpleVector")];

pub(super) enum Allocator {
    /// `julia.gc_alloc_obj` or `julia.gc_alloc_memory`, which the optimiser can remove.
    Inline {
        ty: Option<String>,
        bytes: Option<u64>,
    },
    Box {
        ty: &'static str,
    },
    /// `ty` is empty if it depends on the arguments.
    Runtime {
        ty: &'static str,
        symbol: String,
    },
    /// A C function that returns an object. Julia 1.10's JIT calls its allocators of arrays by address.
    Nameless,
}

impl Allocator {
    pub(super) fn of(call: Call<'_>) -> Option<Self> {
        let argument = |index| call.arguments().nth(index);
        match call.intrinsic() {
            Some(Intrinsic::GcAllocObj | Intrinsic::GcAllocMemory | Intrinsic::GcAllocBytes) => {
                let bytes = argument(1).and_then(|bytes| bytes.as_u64());
                return Some(Self::Inline { ty: argument(2).and_then(type_name), bytes });
            }
            _ if call.llvm_intrinsic().is_some() => return None,
            _ if call.target().kind() == Kind::ConstantExpr && call.target().operator() == Kind::IntToPtr => {
                return (call.ty().address_space() == Some(address_space::TRACKED)).then_some(Self::Nameless);
            }
            _ => {}
        }
        let symbol = callee_name(call)?;
        let name = symbol.strip_prefix("ijl_").or_else(|| symbol.strip_prefix("jl_"))?;
        if let Some(word) = name.strip_prefix("box_") {
            return BOXES.iter().find(|(its, _)| *its == word).map(|&(_, ty)| Self::Box { ty });
        }
        let exact = RUNTIME_EXACTLY.iter().find(|(whole, _)| *whole == name);
        let &(_, ty) = exact.or_else(|| RUNTIME.iter().find(|(start, _)| name.starts_with(start)))?;
        Some(Self::Runtime { ty, symbol })
    }

    /// What is allocated, as a noun.
    pub(super) fn object(&self) -> String {
        match self {
            Self::Inline { ty: None, .. } | Self::Runtime { ty: "", .. } | Self::Nameless => "object".to_owned(),
            Self::Inline { ty: Some(ty), .. } if ty == "GenericMemory" => "`Memory`".to_owned(),
            Self::Inline { ty: Some(ty), .. } => format!("`{ty}`"),
            Self::Box { ty } => format!("boxed `{ty}`"),
            Self::Runtime { ty, .. } => format!("`{ty}`"),
        }
    }

    pub(super) fn bytes(&self) -> Option<u64> {
        if let Self::Inline { bytes, .. } = self { *bytes } else { None }
    }
}
