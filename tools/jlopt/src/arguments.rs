//! jlopt's own flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use juliair_core::dialect::{FloatPolicy, GcBarrier};
use juliair_core::inkwell::OptimizationLevel;
use juliair_core::inkwell::targets::RelocMode;
use juliair_core::{CodeGenerator, Format};
use juliair_gc::LowerGc;

use crate::optimizer::Product;

const EXAMPLES: &str = "\
Every flag takes one dash or two. LLVM's own flags work too, such as -print-before=PASS,
-print-after-all, -pass-remarks=REGEX and -time-passes.

Examples:
  jlopt --julia=1.12 -passes='julia<level=2>' -S in.ll -o out.ll
  jlopt --julia=1.12 -passes='function(jl-alloc-opt,sroa)' -S < in.ll
  jlopt --julia=1.12 -passes='julia<dump_native>' -j 2 -filetype=obj unopt.a -o objects.a
  jlopt --collector=gc.json -passes='jl-lower-gc<check>' in.ll -o out.bc

To get a module from Julia:
  open(io -> code_llvm(io, f, (Int,); raw=true, dump_module=true, optimize=false), \"in.ll\", \"w\")

Exit status: 0 on success, 1 if an input fails, 2 if the command line is wrong.";

const TASKS: [&str; 8] = [
    "list_passes",
    "print_pipeline",
    "print_pipeline_passes",
    "check_roots",
    "probe_julia",
    "print_runtime",
    "print_type",
    "print_export_script",
];

const QUESTIONS: [&str; 5] = ["explain", "explain_call", "deny_allocations", "dot_roots", "print_root_plan"];

/// Run Julia's and LLVM's passes on LLVM IR, like opt
#[derive(clap::Parser)]
#[command(name = "jlopt", bin_name = "jlopt", version, no_binary_name = true, args_override_self = true)]
#[command(after_help = EXAMPLES)]
// Each of these takes the place of the whole run, so a check that is given beside one would pass unmade.
#[command(group = clap::ArgGroup::new("task").args(TASKS).conflicts_with_all(QUESTIONS))]
pub(crate) struct Arguments {
    /// .ll or .bc files, or archives of them; - for standard input; @FILE for the paths in FILE, one a line
    #[arg(value_name = "INPUT", default_value = "-")]
    pub inputs: Vec<PathBuf>,
    /// The files that `inputs` were read from.
    #[arg(skip)]
    pub lists: Vec<PathBuf>,
    /// The file that LLVM's `-info-output-file` names.
    #[arg(skip)]
    pub llvm_log: Option<PathBuf>,

    /// The passes to run, such as 'julia<level=2>' or 'function(jl-alloc-opt,dce)'
    #[arg(long, short = 'p', value_name = "PIPELINE", help_heading = "Passes")]
    passes: Option<String>,
    /// Run LLVM's own pipeline, as opt does: the same as -passes='default<OLEVEL>'
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], conflicts_with = "passes")]
    #[arg(help_heading = "Passes")]
    llvm_level: Option<String>,
    /// Give every occurrence of a pass an option, unless it has its own
    #[arg(long, value_name = "PASS.OPTION=VALUE", help_heading = "Passes")]
    pub set: Vec<String>,
    /// The alias analyses, such as basic-aa,tbaa [default: LLVM's]
    #[arg(long, value_name = "NAMES", help_heading = "Passes")]
    pub aa_pipeline: Option<String>,
    /// Give the functions the summaries of their names that --save-summaries wrote (repeatable)
    #[arg(long, value_name = "FILE", help_heading = "Passes")]
    pub summaries: Vec<PathBuf>,
    /// List the passes and their options
    #[arg(long, help_heading = "Passes")]
    pub list_passes: bool,
    /// Print the pipeline with julia<…> and jl-lower-gc written out, instead of running it
    #[arg(long, help_heading = "Passes")]
    pub print_pipeline: bool,
    /// Print it with the names of Julia's C++ passes
    #[arg(long, requires = "print_pipeline", help_heading = "Passes")]
    pub no_ports: bool,
    /// Print the pipeline as LLVM has parsed it, instead of running it
    #[arg(long, conflicts_with = "print_pipeline", help_heading = "Passes")]
    pub print_pipeline_passes: bool,
    /// Run no passes, but check that INPUT is a sound late GC lowering of BEFORE, or of its namesake in that directory
    #[arg(long, value_name = "BEFORE", help_heading = "Passes")]
    #[arg(conflicts_with_all = ["passes", "llvm_level", "output", "out_dir", "pass_remarks_output"])]
    pub check_roots: Option<PathBuf>,

    /// The version of the Julia that emitted the IR: 1.10 to 1.15
    #[arg(long, env = "JLOPT_JULIA", value_name = "VERSION", help_heading = "Dialect")]
    pub julia: Option<String>,
    /// A saved runtime profile, which also gives the version
    #[arg(long, value_name = "FILE", help_heading = "Dialect")]
    pub runtime: Option<PathBuf>,
    /// Lower for the collector that this JSON file describes, and not for Julia
    #[arg(long, value_name = "FILE", help_heading = "Dialect")]
    #[arg(conflicts_with_all = ["probe_julia", "gc_barrier", "fact", "print_type"])]
    #[arg(conflicts_with_all = ["explain", "explain_call", "deny_allocations"])]
    pub collector: Option<PathBuf>,
    /// Print the runtime profile of this Julia executable or installation
    #[arg(long, value_name = "PATH", help_heading = "Dialect")]
    pub probe_julia: Option<PathBuf>,
    /// Print the runtime facts that passes would use, as a profile, or the collector with its defaults
    #[arg(long, help_heading = "Dialect")]
    pub print_runtime: bool,
    /// Accept IR that looks like another version's, as that of a development build may
    #[arg(long, help_heading = "Dialect")]
    pub disable_dialect_check: bool,
    /// Whether half arithmetic is done in float: auto, keep or demote
    #[arg(long, value_name = "POLICY", default_value_t, help_heading = "Dialect")]
    pub fp16: FloatPolicy,
    /// The same for bfloat
    #[arg(long, value_name = "POLICY", default_value_t, help_heading = "Dialect")]
    pub bf16: FloatPolicy,
    /// The collector's barriers: stock, snapshot, field_precise or snapshot_field_precise
    #[arg(long, value_name = "POLICY", default_value_t, help_heading = "Dialect")]
    pub gc_barrier: GcBarrier,
    /// Give a fact about the runtime, such as task-ptls=168
    #[arg(long, value_name = "FACT=VALUE", help_heading = "Dialect")]
    pub fact: Vec<String>,

    /// Print the LLVM type and layout of a Julia type, such as 'Tuple{Int8,Float64}', which may follow definitions
    #[arg(long, value_name = "TYPE", help_heading = "Types", conflicts_with_all = ["passes", "llvm_level", "output"])]
    pub print_type: Option<String>,
    /// Know the types of a .json description, or those that a file of Julia source defines
    #[arg(long, value_name = "FILE", requires = "print_type", help_heading = "Types")]
    pub types: Vec<PathBuf>,
    /// Print the Julia script that writes such a description
    #[arg(long, help_heading = "Types")]
    pub print_export_script: bool,

    /// Replace the modules' target triple
    #[arg(long, value_name = "TRIPLE", help_heading = "Target")]
    pub mtriple: Option<String>,
    /// The CPU of functions that name none; native for this host's
    #[arg(long, value_name = "CPU", help_heading = "Target")]
    pub mcpu: Option<String>,
    /// The features of functions that list none, such as +avx2,-fma
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true, help_heading = "Target")]
    pub mattr: Vec<String>,

    /// Write to this file instead of standard output
    #[arg(short, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Write one file per input into this directory
    #[arg(long, value_name = "DIR", conflicts_with = "output", help_heading = "Output")]
    pub out_dir: Option<PathBuf>,
    /// Write assembly instead of bitcode
    #[arg(short = 'S', help_heading = "Output")]
    pub text: bool,
    /// Compile the result, as llc does, and write that instead of IR
    #[arg(long, value_name = "TYPE", conflicts_with_all = ["text", "task"], help_heading = "Output")]
    filetype: Option<FileType>,
    /// How hard the back end works
    #[arg(long, value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    #[arg(requires = "filetype", conflicts_with = "text", help_heading = "Output")]
    codegen_opt_level: u8,
    /// Whether the code may be loaded at any address
    #[arg(long, value_name = "MODEL", default_value = "pic", requires = "filetype", conflicts_with = "text")]
    #[arg(help_heading = "Output")]
    relocation_model: Relocation,
    /// Write bitcode or an object file even to a terminal
    #[arg(short, help_heading = "Output")]
    pub force: bool,
    /// Write no IR
    #[arg(long, help_heading = "Output")]
    disable_output: bool,
    /// Print what each pass did, and its time, on standard error
    #[arg(long, help_heading = "Output")]
    pub summary: bool,
    /// Write the same as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Write the summaries that jl-lower-gc or jl-summarize has left on the exported functions
    #[arg(long, value_name = "FILE", help_heading = "Output", conflicts_with = "task")]
    pub save_summaries: Option<PathBuf>,
    /// Write the optimisation remarks as YAML
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub pass_remarks_output: Option<PathBuf>,
    /// Write only those of the passes that match
    #[arg(long, value_name = "REGEX", requires = "pass_remarks_output", help_heading = "Output")]
    pub pass_remarks_filter: Option<String>,
    /// Add the remarks of these names to that JSON, such as alloc-opt,gc-explain
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "report", help_heading = "Output")]
    pub report_remarks: Vec<String>,

    /// List each function's remaining allocations with their causes, and its frame size
    #[arg(long, help_heading = "Allocations and roots")]
    pub explain: bool,
    /// List the allocations of the functions of this Julia name or symbol, and of all that they call
    #[arg(long, value_name = "FUNCTION", help_heading = "Allocations and roots")]
    #[arg(conflicts_with_all = ["explain", "dot_roots", "print_root_plan"])]
    pub explain_call: Option<String>,
    /// Give that list as TOML
    #[arg(long, requires = "explain_call", conflicts_with_all = ["explain", "dot_roots", "print_root_plan"])]
    #[arg(help_heading = "Allocations and roots")]
    pub toml: bool,
    /// Fail unless each function whose Julia name or symbol matches is proved not to allocate (repeatable)
    #[arg(long, value_name = "REGEX", help_heading = "Allocations and roots")]
    pub deny_allocations: Vec<regex_lite::Regex>,
    /// Deny those on paths that can only throw out of the function too
    #[arg(long, requires = "deny_allocations", help_heading = "Allocations and roots")]
    pub count_error_paths: bool,
    /// Print a Graphviz graph of a function's safepoints, live objects and slots
    #[arg(long, value_name = "FUNCTION", conflicts_with = "explain", help_heading = "Allocations and roots")]
    pub dot_roots: Option<String>,
    /// Print what must survive each safepoint, as it is just before late lowering
    #[arg(long, conflicts_with_all = ["explain", "dot_roots"], help_heading = "Allocations and roots")]
    pub print_root_plan: bool,

    /// Process this many modules at a time; the output is the same
    #[arg(short, long, value_name = "N", default_value = "1")]
    pub jobs: NonZeroUsize,
    /// Do not verify the result, unless it is written as bitcode; the input always is verified
    #[arg(long)]
    pub disable_verify: bool,
    /// Verify the IR after each pass
    #[arg(long, conflicts_with = "disable_verify")]
    pub verify_each: bool,
    /// Name each pass and analysis as it runs
    #[arg(long)]
    pub debug_pass_manager: bool,
    /// Accepted for libjulia-codegen, whose passes are built in
    #[arg(long, alias = "load", value_name = "LIBRARY", value_parser = built_in_plugin)]
    load_pass_plugin: Vec<String>,

    // Flags of LLVM 15's opt, which Julia 1.10's tests give.
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, value_parser = only_on)]
    enable_new_pm: Option<Option<bool>>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, value_parser = only_on)]
    opaque_pointers: Option<Option<bool>>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FileType {
    Obj,
    Asm,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Relocation {
    Pic,
    Static,
}

impl Arguments {
    /// The text of the pipeline, if one was given.
    pub(crate) fn pipeline(&self) -> Option<String> {
        let given = self.llvm_level.as_ref().map(|level| format!("default<O{level}>")).or_else(|| self.passes.clone());
        given.or_else(|| self.asks_about_lowering().then(|| self.whole_pipeline().to_owned()))
    }

    /// The name of the pipeline that lowers everything for the runtime.
    pub(crate) fn whole_pipeline(&self) -> &'static str {
        if self.collector.is_some() { LowerGc::INFO.name() } else { "julia" }
    }

    /// What is written for each module. An answer about it takes its place, unless a file is named.
    pub(crate) fn product(&self) -> Option<Product> {
        if self.disable_output || self.asks_about_lowering() && self.output.is_none() && self.out_dir.is_none() {
            return None;
        }
        let Some(filetype) = self.filetype else {
            return Some(Product::Ir(if self.text { Format::Text } else { Format::Bitcode }));
        };
        use OptimizationLevel as Level;
        Some(Product::Code(CodeGenerator {
            writes_assembly: filetype == FileType::Asm,
            level: [Level::None, Level::Less, Level::Default, Level::Aggressive][usize::from(self.codegen_opt_level)],
            relocation: if self.relocation_model == Relocation::Pic { RelocMode::PIC } else { RelocMode::Static },
        }))
    }

    pub(crate) fn asks_about_allocations(&self) -> bool {
        self.explain || self.explain_call.is_some() || !self.deny_allocations.is_empty()
    }

    fn asks_about_lowering(&self) -> bool {
        self.asks_about_allocations() || self.dot_roots.is_some() || self.print_root_plan
    }
}

fn built_in_plugin(path: &str) -> Result<String, &'static str> {
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
    if file.starts_with("libjulia-codegen") { Ok(path.to_owned()) } else { Err("jlopt loads no plugins; use opt") }
}

fn only_on(value: &str) -> Result<bool, &'static str> {
    matches!(value, "1" | "true").then_some(true).ok_or("this is always on since LLVM 17")
}
