//! Which target triples can share a runtime.

/// Whether no Julia runtime runs on the target, so that the only one it can refer to is its host's.
pub(crate) fn is_device(triple: &str) -> bool {
    ["amdgcn", "amdgpu", "r600", "nvptx", "spir", "bpf", "air64", "dxil"].iter().any(|name| triple.starts_with(name))
}

/// Whether a module's triple shows that it cannot run in a runtime that was built for `runtime`.
pub(crate) fn contradicts(module: &str, runtime: &str) -> bool {
    if module.is_empty() || runtime.is_empty() || module == runtime || is_device(module) {
        return false;
    }
    architecture(module) != architecture(runtime)
        || module.ends_with("x32") != runtime.ends_with("x32")
        || system(module).zip(system(runtime)).is_some_and(|(one, other)| one != other)
}

fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or_default() {
        "amd64" | "x86_64h" => "x86_64",
        "i386" | "i486" | "i586" | "i686" => "x86",
        "arm64" | "arm64e" => "aarch64",
        "ppc64le" => "powerpc64le",
        name if name.starts_with("armv") || name.starts_with("thumb") => "arm",
        name => name,
    }
}

/// Which of the systems that Julia runs on it names.
fn system(triple: &str) -> Option<usize> {
    const SYSTEMS: [&[&str]; 5] =
        [&["linux"], &["darwin", "macos"], &["windows", "mingw", "win32"], &["freebsd"], &["openbsd"]];
    SYSTEMS.iter().position(|names| names.iter().any(|name| triple.contains(name)))
}
