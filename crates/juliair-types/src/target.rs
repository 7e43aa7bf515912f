//! What a layout depends on besides the dialect.

use juliair_core::dialect::{Behaviour, Dialect};

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    X86,
    Arm,
    PowerPc,
    RiscV,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum System {
    Linux,
    Apple,
    FreeBsd,
    Windows,
}

/// The machine that Julia runs on. Code for a GPU uses the layouts of its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    family: Family,
    pointer_size: u64,
    system: System,
}

impl Target {
    /// x86-64, with Linux.
    pub const X86_64: Self = Self { family: Family::X86, pointer_size: 8, system: System::Linux };

    /// The target of a triple, such as `i686-linux-gnu`.
    ///
    /// # Errors
    /// If Julia does not run on its architecture.
    pub fn from_triple(triple: &str) -> Result<Self> {
        let (family, pointer_size) = match triple.split('-').next().unwrap_or_default() {
            "x86_64" | "amd64" => (Family::X86, 8),
            "x86" | "i386" | "i486" | "i586" | "i686" => (Family::X86, 4),
            "aarch64" | "arm64" => (Family::Arm, 8),
            "powerpc64" | "powerpc64le" | "ppc64le" => (Family::PowerPc, 8),
            "riscv64" => (Family::RiscV, 8),
            other if other == "arm" || other.starts_with("armv") => (Family::Arm, 4),
            _ => fail!(
                Target,
                "Julia does not run on `{triple}`: name an x86, ARM, 64-bit PowerPC or 64-bit RISC-V target, \
                 which for GPU code is the host"
            ),
        };
        let names = |systems: &[&str]| triple.split('-').any(|part| systems.iter().any(|it| part.starts_with(it)));
        let system = if names(&["windows", "mingw"]) {
            System::Windows
        } else if names(&["apple", "darwin", "macos"]) {
            System::Apple
        } else if names(&["freebsd"]) {
            System::FreeBsd
        } else {
            System::Linux
        };
        Ok(Self { family, pointer_size, system })
    }

    /// The target that this program was compiled for.
    ///
    /// # Errors
    /// If Julia does not run on it.
    pub fn host() -> Result<Self> {
        Self::from_triple(&format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS))
    }

    /// The bytes in a pointer, and in an `Int`.
    pub fn pointer_size(self) -> u64 {
        self.pointer_size
    }

    fn is_windows(self) -> bool {
        self.system == System::Windows
    }

    /// Base's names for the types of C that differ between targets, with what they stand for.
    pub(crate) fn c_types(self) -> Vec<(&'static str, &'static str)> {
        let is_char_signed = self.family == Family::X86 || matches!(self.system, System::Apple | System::Windows);
        let mut aliases = vec![("Cchar", if is_char_signed { "Int8" } else { "UInt8" })];
        if self.is_windows() {
            aliases.extend([("Clong", "Int32"), ("Culong", "UInt32"), ("Cwchar_t", "UInt16")]);
        } else {
            // Julia makes these two signed even where C does not.
            let mode = if self.system == System::Linux { "Int32" } else { "Int16" };
            aliases.extend([("Cwchar_t", "Int32"), ("Cmode_t", mode), ("Clong", "Int"), ("Culong", "UInt")]);
        }
        aliases
    }

    /// The most that a primitive type is aligned to.
    pub(crate) fn largest_alignment(self, dialect: Dialect) -> u64 {
        match self.family {
            Family::X86 if dialect.has(Behaviour::X86_ALIGNS_TO_16) => 16,
            Family::X86 if self.is_windows() => 8,
            Family::X86 => self.pointer_size,
            Family::PowerPc if !dialect.has(Behaviour::POWERPC_ALIGNS_TO_16) => 8,
            Family::Arm | Family::PowerPc | Family::RiscV => 2 * self.pointer_size,
        }
    }

    pub(crate) fn primitive_alignment(self, size: u64, dialect: Dialect) -> u64 {
        match size.next_power_of_two() {
            // The System V ABI of 32-bit x86.
            8 if self.family == Family::X86 && self.pointer_size == 4 && !self.is_windows() => 4,
            natural => natural.min(self.largest_alignment(dialect)),
        }
    }

    /// The most bytes that an atomic access covers without a lock.
    pub(crate) fn largest_atomic(self, dialect: Dialect) -> u64 {
        if self.pointer_size == 8 && dialect.has(Behaviour::ATOMICS_OF_16_BYTES) { 16 } else { 8 }
    }

    /// The least that LLVM aligns a struct on the stack to.
    pub(crate) fn preferred_struct_alignment(self) -> u64 {
        if self.pointer_size == 4 && (self.is_windows() || self.family == Family::Arm) { 4 } else { 8 }
    }

    /// A lock is its owner and a 32-bit count, padded.
    pub(crate) fn lock_size(self) -> u64 {
        2 * self.pointer_size
    }

    /// LLVM has no Swift convention for RISC-V.
    pub(crate) fn has_swift_convention(self) -> bool {
        self.family != Family::RiscV
    }
}
