//! The calls whose purpose is to make an object.

use juliair_core::dialect::{Intrinsic, address_space};
use juliair_core::ir::{Call, Kind, Value};

use super::names::{function_of, is_type_of_core, type_name};
use crate::contract::symbols::{callee_name, runtime_name};

pub(super) const MADE_BY_RUNTIME: &str = "the runtime makes it";
pub(super) const MADE_BY_ADDRESS: &str = "a C function that is called by its address returns it, and may make it";
/// The type of the objects that hold captured variables.
const CAPTURE_BOX: &str = "Box";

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
    ("gc_new_weakref", "WeakRef"),
];

/// The same for those that the code generator's own allocations are lowered to.
const LOWERED: &[&str] = &["gc_alloc_typed", "gc_small_alloc", "gc_pool_alloc", "gc_big_alloc"];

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
                let ty = argument(2).and_then(type_name);
                let ty = ty.or_else(|| is_in_box_constructor(call).then(|| CAPTURE_BOX.to_owned()));
                return Some(Self::Inline { ty, bytes });
            }
            _ if call.llvm_intrinsic().is_some() => return None,
            _ if call.target().kind() == Kind::ConstantExpr && call.target().operator() == Kind::IntToPtr => {
                return (call.ty().address_space() == Some(address_space::TRACKED)).then_some(Self::Nameless);
            }
            _ => {}
        }
        let symbol = callee_name(call)?;
        let name = runtime_name(&symbol)?;
        if is_lowered(name) {
            return Some(Self::Runtime { ty: "", symbol });
        }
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

    /// Whether the callee surely is an allocator.
    pub(super) fn is_known(&self) -> bool {
        !matches!(self, Self::Nameless)
    }

    /// Whether this is `julia.gc_alloc_obj` or its like, before or after lowering.
    pub(super) fn is_of_code_generator(&self) -> bool {
        match self {
            Self::Runtime { symbol, .. } => runtime_name(symbol).is_some_and(is_lowered),
            _ => matches!(self, Self::Inline { .. }),
        }
    }

    /// Whether this makes a `Core.Box`. A user's own type of that name has a constructor elsewhere.
    pub(super) fn holds_captured_variable(&self, call: Call<'_>) -> bool {
        let is_named_so = matches!(self, Self::Inline { ty: Some(ty), .. } if ty == CAPTURE_BOX);
        is_named_so && (is_in_box_constructor(call) || call.arguments().nth(2).is_some_and(is_type_of_core))
    }

    /// What can be said without looking at the object's uses.
    pub(super) fn plain_reason(&self) -> String {
        match self {
            Self::Runtime { symbol, .. } => format!("{MADE_BY_RUNTIME}, in `{symbol}`"),
            Self::Nameless => MADE_BY_ADDRESS.to_owned(),
            Self::Box { .. } | Self::Inline { .. } => "it is used as an object".to_owned(),
        }
    }

    /// The argument of `call` that is a number of bytes, if it has one.
    pub(super) fn size_operand<'ir>(&self, call: Call<'ir>) -> Option<Value<'ir>> {
        let index = match self {
            Self::Inline { .. } => 1,
            Self::Runtime { symbol, .. } => match runtime_name(symbol)? {
                "alloc_string" => 0,
                "alloc_genericmemory_unchecked" | "pchar_to_string" => 1,
                _ => return None,
            },
            Self::Box { .. } | Self::Nameless => return None,
        };
        call.arguments().nth(index).filter(|size| size.ty().int_width().is_some())
    }

    pub(super) fn bytes(&self) -> Option<u64> {
        if let Self::Inline { bytes, .. } = self { *bytes } else { None }
    }
}

fn is_lowered(name: &str) -> bool {
    LOWERED.iter().any(|start| name.starts_with(start))
}

/// Julia 1.10's `code_llvm` gives types as addresses, but still says what was inlined.
fn is_in_box_constructor(call: Call<'_>) -> bool {
    call.location().is_some_and(|location| function_of(location) == CAPTURE_BOX && location.file().ends_with("boot.jl"))
}
