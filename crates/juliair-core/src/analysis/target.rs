//! What LLVM knows about architectures and CPUs.

use crate::ffi::{Output, Returned, Sink, Slice};

handle! {
    /// The target machine of a run; from [`PassContext::machine`](crate::PassContext::machine).
    pub Machine
}

bridged! { impl Machine {
    /// The target triple.
    pub fn triple(self) -> &'ir str = jlir_machine_triple;
    /// The CPU's name; empty for the generic one.
    pub fn cpu(self) -> &'ir str = jlir_machine_cpu;
    /// The features that are added to the CPU's or taken from them, such as `+avx2,-fma`.
    pub fn features(self) -> &'ir str = jlir_machine_features;
}}

unsafe extern "C" {
    safe fn jlir_triple_architecture(triple: Slice<'_, u8>) -> Slice<'static, u8>;
    safe fn jlir_enabled_features(
        triple: Slice<'_, u8>,
        cpu: Slice<'_, u8>,
        features: Slice<'_, u8>,
        out: Sink<'_, u8>,
    );
}

/// LLVM's one name for the architecture of a triple, or `unknown`.
///
/// ```
/// assert_eq!(juliair_core::analysis::architecture("arm64-apple-darwin"), "aarch64");
/// ```
pub fn architecture(triple: &str) -> &'static str {
    Returned::from_raw(jlir_triple_architecture(Slice::new(triple.as_bytes())))
}

/// The sorted names of the features that a CPU has after settings such as `+avx2,-fma`, with those
/// that they imply. Unknown names are ignored, and an empty triple is this host's. There are none
/// if the process has not initialised LLVM's target for the triple.
pub fn enabled_features(triple: &str, cpu: &str, features: &str) -> Vec<String> {
    let [triple, cpu, features] = [triple, cpu, features].map(|text| Slice::new(text.as_bytes()));
    let _registry = crate::io::TARGETS.read().unwrap_or_else(std::sync::PoisonError::into_inner);
    let mut names = String::new();
    jlir_enabled_features(triple, cpu, features, names.sink());
    names.split_terminator(',').map(str::to_owned).collect()
}
