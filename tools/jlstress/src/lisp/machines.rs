//! The targets that programs run on, and how one is built and started for each.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetTriple};
use tempfile::TempDir;

const CLANG: &str = "clang-22";
const INSTALL: &str = "install it with `cargo xtask install`";
/// Far above what a batch takes.
const SECONDS: &str = "120";
const WASM_FEATURES: [&str; 3] = ["-fwasm-exceptions", "-mtail-call", "-mbulk-memory"];
const WASM_HOST: &str = "
const put = (character) => fs.writeSync(1, String.fromCharCode(character));
new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1])), { env: { put } }).exports.run_programs();";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Machine {
    /// This one
    X86_64,
    /// Under qemu-user
    Aarch64,
    /// In node, with WebAssembly's exceptions and tail calls
    Wasm32,
}

impl Machine {
    fn triple(self) -> &'static str {
        ["x86_64-pc-linux-gnu", "aarch64-unknown-linux-gnu", "wasm32-unknown-unknown"][self as usize]
    }

    /// The first lines of a module.
    pub fn heading(self) -> String {
        let layout = match self {
            Self::X86_64 => "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            Self::Aarch64 => "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
            Self::Wasm32 => "e-m:e-p:32:32-i64:64-n32:64-S128",
        };
        format!("target datalayout = \"{layout}-ni:10:11:12:13\"\ntarget triple = \"{}\"\n", self.triple())
    }

    pub fn word_bytes(self) -> u32 {
        if self == Self::Wasm32 { 4 } else { 8 }
    }

    pub fn has_funclets(self) -> bool {
        self == Self::Wasm32
    }

    pub fn has_tailcc(self) -> bool {
        self != Self::Wasm32
    }

    pub fn personality(self) -> &'static str {
        if self.has_funclets() { "__gxx_wasm_personality_v0" } else { "__gcc_personality_v0" }
    }

    pub fn function_attributes(self) -> &'static str {
        if self == Self::Wasm32 { "\"target-features\"=\"+exception-handling,+tail-call\"" } else { "uwtable" }
    }
}

/// A folder with the runtime, compiled for one machine.
pub struct Workshop {
    machine: Machine,
    folder: TempDir,
}

impl Workshop {
    pub fn new(machine: Machine) -> Result<Self> {
        let workshop = Self { machine, folder: TempDir::new()? };
        std::fs::write(workshop.path("runtime.c"), include_str!("runtime.c"))?;
        succeed(workshop.clang().args(["-c", "-funwind-tables", "runtime.c"]))?;
        Ok(workshop)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn clang(&self) -> Command {
        let mut clang = Command::new(CLANG);
        clang.current_dir(&self.folder).args(["-O1", "-target", self.machine.triple()]);
        if self.machine == Machine::Wasm32 {
            clang.args(WASM_FEATURES).args(["-mllvm", "-wasm-enable-eh"]);
        }
        clang
    }

    /// Links `programs` with the runtime, runs that, and returns what it prints.
    pub fn run(&self, programs: &Module<'_>, optimises: bool) -> Result<String> {
        let mut clang = self.clang();
        if self.machine == Machine::Wasm32 {
            std::fs::write(self.path("programs.bc"), programs.write_bitcode_to_memory().as_slice())?;
            clang.args([
                "-Xclang",
                "-disable-llvm-passes",
                "-nostdlib",
                "-Wl,--no-entry,--export=run_programs",
                "programs.bc",
            ]);
        } else {
            // Here, as only a process that has juliair-gc can write stack maps.
            Target::initialize_all(&InitializationConfig::default());
            let triple = TargetTriple::create(self.machine.triple());
            let level = if optimises { OptimizationLevel::Default } else { OptimizationLevel::None };
            let target = Target::from_triple(&triple).map_err(|why| anyhow!("{why}"))?;
            let machine = target.create_target_machine(&triple, "", "", level, RelocMode::PIC, CodeModel::Default);
            let written = machine.context("LLVM lacks the target")?.write_to_file(
                programs,
                FileType::Object,
                &self.path("programs.o"),
            );
            written.map_err(|why| anyhow!("{why}"))?;
            clang.args(["-static", "-fuse-ld=lld", "-Wl,--gc-sections", "programs.o"]);
        }
        succeed(clang.args(["runtime.o", "-o", "programs"]))?;
        let host: &[&str] = match self.machine {
            Machine::X86_64 => &[],
            Machine::Aarch64 => &["qemu-aarch64"],
            Machine::Wasm32 => &["node", "--experimental-wasm-return-call", "--eval", WASM_HOST],
        };
        if let Some(name) = host.first() {
            succeed(Command::new(name).arg("--version"))?;
        }
        let mut command = Command::new("timeout");
        let output = command.current_dir(&self.folder).arg(SECONDS).args(host).arg("./programs").output()?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot start {name}: {INSTALL}"))?;
    ensure!(output.status.success(), "{name} failed ({}): {}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(())
}
