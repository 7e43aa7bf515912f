//! Checks each symbol that lowering refers to against `nm` of the libraries that must define it.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use juliair_harness::opt::{Opt, Profile, Subject};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_JULIA, DEFAULT_LLVM, INSTALLABLE_JULIAS, Julia, Llvm, compiler};
use juliair_harness::workspace::Workspace;

/// Each minor version, with how many symbols its code refers to. A count that falls means that the sample misses one.
const VERSIONS: [(u32, usize); 6] = [(10, 11), (11, 11), (12, 11), (13, 9), (14, 15), (15, 14)];

/// What the versions that cannot be installed have beyond Julia 1.12, as their source and their own tests name it.
const FROM_SOURCE: [(&[u32], &[&str]); 3] = [
    (&[11], &["ijl_gc_pool_alloc_instrumented", "ijl_gc_big_alloc_instrumented"]),
    (&[14, 15], &["ijl_gc_small_alloc_reset_safe", "ijl_gc_big_alloc_reset_safe", "ijl_gc_alloc_typed_reset_safe"]),
    (&[14, 15], &["ijl_gc_queue_root_reset_safe", "jl_image_tls_offset"]),
];

/// Julia defines these in each image, and from 1.15 in its runtime too.
const IMAGE_VARIABLES: [&str; 3] = ["jl_pgcstack_func_slot", "jl_pgcstack_key_slot", "jl_tls_offset"];

#[derive(clap::Args, Default)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    let jlopt = options.subject.opt(workspace, &llvm, Profile::Debug, DEFAULT_JULIA)?;
    let (dir, c_library) = (workspace.scratch("symbols")?, compiler().arg("-print-file-name=libc.so.6").read()?);
    for (minor, count) in VERSIONS {
        let version = format!("1.{minor}");
        let is_installable = INSTALLABLE_JULIAS.contains(&version.as_str());
        let julia = Julia::install(workspace, if is_installable { &version } else { DEFAULT_JULIA })?;
        let [libraries, _] = julia.library_dirs();
        let mut exported = defined(&libraries.join("libjulia-internal.so"), true)?;
        exported.extend(defined(Path::new(c_library.trim()), true)?);
        let from_source = FROM_SOURCE.iter().filter(|(minors, _)| minors.contains(&minor));
        exported.extend(from_source.flat_map(|(_, names)| *names).map(|&name| name.to_owned()));
        let mut in_images = defined(&libraries.join("sys.so"), false)?;
        in_images.retain(|name| IMAGE_VARIABLES.contains(&name.as_str()));

        let sample = dir.join(format!("{version}.ll"));
        system::write(&sample, sample_for(minor))?;
        let mut all = BTreeSet::new();
        for is_image in [false, true] {
            let needed = needed(workspace, &jlopt, &version, &sample, is_image)?;
            let is_defined =
                |name: &&String| exported.contains(*name) || (is_image || minor >= 15) && in_images.contains(*name);
            let missing: Vec<_> = needed.iter().filter(|name| !is_defined(name)).collect();
            ensure!(missing.is_empty(), "code for Julia {version} needs {missing:?}, which that does not export");
            all.extend(needed);
        }
        ensure!(all.len() == count, "code for Julia {version} refers to {} symbols, not {count}: {all:?}", all.len());
        println!("Julia {version}: all {count} symbols are defined, by those of Julia {}", julia.release);
    }
    Ok(())
}

/// The symbols that a library defines, or only those that it exports.
fn defined(library: &Path, only_exported: bool) -> Result<BTreeSet<String>> {
    let mut nm = Command::new("nm");
    let listing =
        nm.args(["--defined-only", "--portability"]).args(only_exported.then_some("-D")).arg(library).read()?;
    Ok(listing.lines().filter_map(|line| line.split([' ', '@']).next()).map(str::to_owned).collect())
}

/// The symbols that the lowered sample declares.
fn needed(
    workspace: &Workspace,
    jlopt: &Opt,
    version: &str,
    sample: &Path,
    is_image: bool,
) -> Result<BTreeSet<String>> {
    let mut lower = jlopt.passes(&format!("julia<level=0{}>", if is_image { ";dump_native" } else { "" }));
    lower.env("JLOPT_JULIA", version).arg("-S").arg(sample);
    let profile = workspace.asset(&format!("conformance/{version}.json"));
    if profile.exists() {
        lower.arg("--runtime").arg(profile);
    }
    let output = lower.read()?;
    let declarations = output.lines().filter(|line| line.starts_with("declare ") || line.contains(" = external "));
    let names = declarations.filter_map(|line| line.split_once('@')?.1.split(['(', ' ']).next());
    // The intrinsics' declarations stay, unused.
    Ok(names.filter(|name| !name.starts_with("llvm.") && !name.starts_with("julia.")).map(str::to_owned).collect())
}

/// IR with everything that the dialect lowers to a call of the runtime.
fn sample_for(minor: u32) -> String {
    const OBJECT: &str = "ptr addrspace(10)";
    let barrier = if minor >= 14 { "julia.object_write_barrier" } else { "julia.write_barrier" };
    let mut uses = format!("call void ({OBJECT}, ...) @{barrier}({OBJECT} %old, {OBJECT} %type)\n");
    for size in ["8", "100000", "%size"] {
        uses += &format!("call {OBJECT} @julia.gc_alloc_obj(ptr %task, i64 {size}, {OBJECT} %type)\n");
    }
    let (declarations, body) = match minor {
        10 => ("declare i32 @julia.except_enter()".to_owned(), format!("{uses} call i32 @julia.except_enter()")),
        11 | 12 => {
            let result = if minor == 11 { "i32" } else { "{ i32, ptr }" };
            (
                format!("declare {result} @julia.except_enter(ptr)"),
                format!("{uses} call {result} @julia.except_enter(ptr %task)"),
            )
        }
        13 => (String::new(), uses),
        _ => (
            format!(
                "declare i32 @julia.cancellation_point()
                declare {OBJECT} @julia.gc_alloc_memory(ptr, i64, {OBJECT}, i64, i1)"
            ),
            format!(
                "{uses} call i32 @julia.cancellation_point()
                {uses} call {OBJECT} @julia.gc_alloc_memory(ptr %task, i64 %size, {OBJECT} %type, i64 %size, i1 false)"
            ),
        ),
    };
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"
        declare ptr @julia.get_pgcstack_or_new()
        declare {OBJECT} @julia.gc_alloc_obj(ptr, i64, {OBJECT})
        declare void @{barrier}({OBJECT}, ...)
        {declarations}
        define ptr @everything(ptr %task, i64 %size, {OBJECT} %old, {OBJECT} %type) {{
          %stack = call ptr @julia.get_pgcstack_or_new()
          {body}
          ret ptr %stack
        }}"
    )
}
