//! What finding thread-local storage needs to know about a module's target.

use juliair_core::ir::Module;

/// The instruction that reads the thread pointer.
#[derive(Clone, Copy)]
pub(super) struct ThreadPointer {
    /// Assembly that leaves it in `$0`.
    pub(super) read: &'static str,
    /// On x86, the mnemonic that adds an offset to it.
    pub(super) add: Option<&'static str>,
}

/// The architecture and system of a module; for one without a triple, of this host.
#[derive(Clone, Copy)]
pub(super) struct Target<'ir> {
    pub(super) architecture: &'ir str,
    system: &'ir str,
}

impl<'ir> Target<'ir> {
    pub(super) fn of(module: Module<'ir>) -> Self {
        let (architecture, system) = match module.triple() {
            "" => (std::env::consts::ARCH, std::env::consts::OS),
            triple => triple.split_once('-').unwrap_or((triple, "")),
        };
        Self { architecture, system }
    }

    /// Whether the getter takes the key of the thread-local variable.
    pub(super) fn is_darwin(self) -> bool {
        self.is_one_of(&["apple", "darwin", "macos", "ios", "tvos", "watchos"])
    }

    /// Whether the system's object files are not ELF, and so have no ELF thread-local storage.
    pub(super) fn lacks_elf(self) -> bool {
        self.is_darwin() || self.is_one_of(&["windows", "win32", "mingw", "cygwin"])
    }

    /// What stands for the thread pointer on Apple's AArch64. The register's low bits hold the CPU's number.
    pub(super) fn pthread_keys(self) -> Option<ThreadPointer> {
        let applies = self.is_darwin() && matches!(self.architecture, "aarch64" | "arm64" | "arm64e");
        applies.then_some(ThreadPointer { read: "mrs $0, tpidrro_el0\n\tand $0, $0, #-8", add: None })
    }

    /// The thread pointer of ELF.
    pub(super) fn thread_pointer(self) -> Option<ThreadPointer> {
        let (read, add) = match self.architecture {
            "x86_64" | "x86_64h" | "amd64" => ("movq %fs:0, $0", Some("addq")),
            "x86" | "i386" | "i486" | "i586" | "i686" => ("movl %gs:0, $0", Some("addl")),
            name if name.starts_with("aarch64") || name.starts_with("arm64") => ("mrs $0, tpidr_el0", None),
            name if name.starts_with("arm") || name.starts_with("thumb") => ("mrc p15, 0, $0, c13, c0, 3", None),
            name if name.starts_with("riscv") => ("mv $0, tp", None),
            _ => return None,
        };
        Some(ThreadPointer { read, add })
    }

    fn is_one_of(self, systems: &[&str]) -> bool {
        self.system.split('-').any(|part| systems.iter().any(|system| part.starts_with(system)))
    }
}
