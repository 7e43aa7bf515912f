//! Links juliair-heap's static library with C and compiled code, in each way and for each target, and runs that.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use juliair_harness::opt::{Profile, build_jlopt};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{DEFAULT_LLVM, Llvm, install_cross_rust, install_cross_tools};
use juliair_harness::workspace::{Workspace, cargo};
use juliair_heap::HeapConfig;

const TARGETS: [&str; 3] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", WASM];
const WASM: &str = "wasm32-unknown-unknown";
const WASM_HOST: &str = "process.exit(new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports.run(process.argv[2]))";
/// The depths of the trees under stress, and for a heap of many megabytes.
const DEPTHS: [(&str, &str); 2] = [("1", "4"), ("0", "18")];

#[derive(Clone, Copy, Debug)]
enum Linking {
    PositionIndependent,
    Static,
    /// The compiled code is in a shared library.
    Shared,
}

struct Workshop<'a> {
    workspace: &'a Workspace,
    llvm: Llvm,
    jlopt: PathBuf,
    folder: PathBuf,
}

pub fn run(workspace: &Workspace) -> Result<()> {
    install_cross_tools()?;
    let (llvm, rust) = (Llvm::install(workspace, DEFAULT_LLVM)?, install_cross_rust(workspace)?);
    let jlopt = build_jlopt(workspace, &llvm, Profile::Debug)?;
    cargo().args(["build", "--package=juliair-capi"]).run()?;
    let workshop = Workshop { workspace, llvm, jlopt, folder: workspace.scratch("heap")? };
    for target in TARGETS {
        let mut build = Command::new(rust.join("cargo"));
        build
            .current_dir(&workspace.root)
            .env("RUSTC", rust.join("rustc"))
            .env("CARGO_TARGET_DIR", workspace.target.join("cross"));
        build
            .args(["rustc", "--quiet", "--package=juliair-heap", "--crate-type=staticlib", "--target", target])
            .run()?;
        let ways: &[_] = match target {
            WASM => &[(false, "-O2", Linking::Static)],
            _ => &[
                (false, "-O2", Linking::Static),
                (true, "-O2", Linking::Static),
                (true, "-O0", Linking::PositionIndependent),
                (true, "-O2", Linking::PositionIndependent),
                (true, "-O2", Linking::Shared),
            ],
        };
        for &(has_maps, level, linking) in ways {
            let way = format!("{target}, {}, {level}, {linking:?}", if has_maps { "stack maps" } else { "frames" });
            workshop
                .compile(target, has_maps, level)
                .and_then(|()| workshop.link_and_run(target, linking))
                .context(way.clone())?;
            println!("{way}");
        }
    }
    Ok(())
}

impl Workshop<'_> {
    fn compile(&self, target: &str, has_maps: bool, level: &str) -> Result<()> {
        let bytes = if target == WASM { 4 } else { 8 };
        let config = if has_maps { HeapConfig::new().with_stack_maps() } else { HeapConfig::new() };
        system::write(&self.folder.join("heap.json"), config.collector_for(bytes).to_json())?;
        let text = system::read(&self.workspace.asset("heap/trees.ll"))?;
        let text = text
            .replace("WORD", &bytes.to_string())
            .replace("FIELDS", &(2 * bytes).to_string())
            .replace("N ", &format!("i{} ", 8 * bytes))
            .replace("N,", &format!("i{},", 8 * bytes));
        system::write(&self.folder.join("trees.ll"), format!("target triple = \"{target}\"\n{text}"))?;
        let mut jlopt = Command::new(&self.jlopt);
        jlopt
            .current_dir(&self.folder)
            .args(["--collector=heap.json", "-passes=jl-lower-gc<check>", "trees.ll", "-o", "trees.bc"])
            .run()?;
        let mut llc = self.llvm.tool("llc");
        llc.current_dir(&self.folder).arg("-load").arg(self.workspace.target.join("debug/libjuliair.so"));
        llc.args((target != WASM).then_some("-relocation-model=pic"))
            .args([level, "-function-sections", "-filetype=obj", "trees.bc"])
            .run()
    }

    fn link_and_run(&self, target: &str, linking: Linking) -> Result<()> {
        let is_host = target == TARGETS[0];
        let clang = || {
            let mut clang = Command::new("clang-22");
            clang.current_dir(&self.folder).args(["-O1", "-Wall", "-Werror", "-target", target, "-Wl,--gc-sections"]);
            // GNU's linker takes a turn too. Either must refuse relocations in code.
            clang.args(
                (!is_host || matches!(linking, Linking::Static)).then_some("-fuse-ld=lld").filter(|_| target != WASM),
            );
            clang.args((target != WASM).then_some("-Wl,-z,text"));
            clang
        };
        let flags: &[&str] = match linking {
            _ if target == WASM => &["trees.o", "-nostdlib", "-Wl,--no-entry"],
            Linking::PositionIndependent => &["trees.o", "-pie"],
            Linking::Static => &["trees.o", "-static"],
            Linking::Shared => {
                clang().args(["-shared", "trees.o", "-o", "libtrees.so"]).run()?;
                &["./libtrees.so"]
            }
        };
        let mut link = clang();
        link.arg("-I")
            .arg(self.workspace.root.join("crates/juliair-heap/include"))
            .arg(self.workspace.asset("heap/host.c"));
        link.args(flags).arg(self.workspace.target.join("cross").join(target).join("debug/libjuliair_heap.a"));
        link.args((target != WASM).then_some("-lm")).args(["-o", "program"]).read()?;

        let host: &[&str] = match target {
            WASM => &["node", "--eval", WASM_HOST],
            _ if is_host => &[],
            _ => &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
        };
        DEPTHS.into_iter().try_for_each(|(stress, depth)| {
            Command::new("env")
                .current_dir(&self.folder)
                .env("JULIAIR_HEAP_STRESS", stress)
                .args(host)
                .args(["./program", depth])
                .run()
        })
    }
}
