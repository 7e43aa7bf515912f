//! What depends on the linked LLVM, as opposed to the dialect of the IR.

use crate::ir::llvm_major_version;

/// What a front end or a pass needs to know about the linked LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LibraryFacts {
    major: u32,
}

/// The facts about the linked LLVM. A build has one LLVM, so they hold for every context.
///
/// ```
/// let facts = juliair_core::library_facts();
/// let arguments = if facts.lifetime_size() { "i64 8, ptr %slot" } else { "ptr %slot" };
/// assert_eq!(arguments.starts_with("i64"), facts.llvm().0 < 22);
/// ```
pub fn library_facts() -> LibraryFacts {
    LibraryFacts { major: llvm_major_version() }
}

impl LibraryFacts {
    /// The major, minor and patch version.
    pub fn llvm(self) -> (u32, u32, u32) {
        inkwell::support::get_llvm_version()
    }

    /// Whether the lifetime intrinsics take a size.
    pub fn lifetime_size(self) -> bool {
        self.major < 22
    }

    /// Whether the lifetime intrinsics need an `alloca` itself, and not a pointer derived from one.
    pub fn lifetime_on_alloca(self) -> bool {
        self.major >= 22
    }

    /// Whether `llvm.masked.load` and `llvm.masked.gather` take their alignment as an argument.
    pub fn masked_load_alignment(self) -> bool {
        self.major < 22
    }

    /// Whether [`Value::pointer_alignment`](crate::ir::Value::pointer_alignment) gives null the largest alignment.
    pub fn null_pointer_alignment(self) -> bool {
        self.major < 22
    }
}
