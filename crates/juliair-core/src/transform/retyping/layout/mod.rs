//! Making a module mean the same under the data layout that it states and the one that its back end uses.
//!
//! `llc` and a target machine replace a module's layout by their own, which differs in two ways that matter. A target
//! may give the GC address spaces another size, where lowering makes them ordinary pointers. And LLVM has raised the
//! alignment of `i128` on several targets, which moves the fields of Julia's objects. So [`adopt`] runs before a
//! pipeline, and [`pin`] after it.

mod arguments;
mod constants;
mod pinning;
mod types;

use juliair_dialect::address_space::{self, CALLEE_ROOTED, DERIVED, LOADED, TRACKED};
use juliair_dialect::{Behaviour, Dialect};

pub(crate) use self::pinning::pin;
use crate::ir::{HandleSet, Module, Type};

/// What LLVM adds to a layout when it upgrades it.
const ALIGNED_I128: &str = "i128:128";

/// Gives `module` the layout that its code was written for. Returns the one to state again once it is pinned.
pub(crate) fn adopt(module: Module<'_>, dialect: Dialect) -> Option<String> {
    module.size_references();
    if !was_upgraded(module, dialect) {
        return None;
    }
    let upgraded = module.data_layout();
    remove_entries(module, |entry| entry == ALIGNED_I128);
    Some(upgraded)
}

/// States the layout that [`adopt`] returned, but for the non-integral spaces that a pass has removed since.
pub(crate) fn restate(module: Module<'_>, upgraded: &str) {
    let has_non_integral = module.data_layout().contains("-ni:");
    assert!(module.set_data_layout(upgraded), "the module had this layout");
    if !has_non_integral {
        remove_entries(module, |entry| entry.starts_with("ni:"));
    }
}

/// Whether LLVM's own bitcode reader has aligned `i128` as the Julia that generated `module` does not.
fn was_upgraded(module: Module<'_>, dialect: Dialect) -> bool {
    let aligns_to_16 = match crate::analysis::architecture(module.triple()) {
        "i386" | "x86_64" => dialect.has(Behaviour::X86_ALIGNS_TO_16),
        "powerpc64" | "powerpc64le" => dialect.has(Behaviour::POWERPC_ALIGNS_TO_16),
        _ => true,
    };
    !aligns_to_16 && module.flag("julia.debug_level").is_some() && module.data_layout().contains(ALIGNED_I128)
}

impl Module<'_> {
    /// Whether the data layout treats the GC address spaces unlike space 0. That of WebAssembly does: its space 10 is
    /// `externref`, and one byte wide.
    pub(crate) fn has_odd_references(self) -> bool {
        let measure = |space| (self.pointer_size(space), self.alignment_of(self.pointer_type(space)));
        let pointer = measure(0);
        [TRACKED, DERIVED, CALLEE_ROOTED, LOADED].into_iter().any(|space| measure(space) != pointer)
    }

    /// Makes references as large and as aligned as pointers, whatever the data layout said of their address spaces.
    /// A [`PassManager`](crate::PassManager) does so before it runs Rust passes.
    pub fn size_references(self) {
        if !self.has_odd_references() {
            return;
        }
        remove_entries(self, |entry| pointer_space(entry).is_some_and(address_space::is_special));
        // LLVM has aligned the stack slots for the old layout.
        for inst in self.functions().into_iter().flat_map(|function| function.instructions()) {
            if let Some(ty) = inst.allocated_type()
                && inst.alignment() < self.alignment_of(ty)
                && holds_reference(ty)
            {
                inst.set_alignment(self.alignment_of(ty));
            }
        }
    }
}

/// The address space that an entry such as `p10:8:8` describes. Flags may precede the number.
fn pointer_space(entry: &str) -> Option<u32> {
    let (name, _) = entry.strip_prefix('p')?.split_once(':')?;
    name.trim_start_matches(char::is_alphabetic).parse().ok()
}

fn remove_entries(module: Module<'_>, is_removed: impl Fn(&str) -> bool) {
    let old = module.data_layout();
    let kept: Vec<_> = old.split('-').filter(|entry| !is_removed(entry)).collect();
    assert!(module.set_data_layout(&kept.join("-")), "a layout's entries are independent");
}

fn holds_reference(ty: Type<'_>) -> bool {
    let (mut seen, mut pending) = (HandleSet::default(), vec![ty]);
    while let Some(ty) = pending.pop() {
        if ty.address_space().is_some_and(address_space::is_special) {
            return true;
        }
        pending.extend(ty.parts().into_iter().filter(|&part| seen.insert(part)));
    }
    false
}
