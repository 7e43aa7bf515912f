//! Checks what we record about each installable Julia against that Julia: its pipelines and runtime facts.

use std::process::Command;

use anyhow::{Result, ensure};
use juliair_harness::opt::{Opt, Profile, Subject};
use juliair_harness::system::{self, Run};
use juliair_harness::tools::{Julia, Llvm, llvm_for_julia};
use juliair_harness::workspace::Workspace;

/// The options of every version, each away from its default.
const OPTIONS: &[&str] = &[
    "",
    "no_lower_intrinsics",
    "dump_native",
    "external_use",
    "dump_native;external_use",
    "llvm_only",
    "llvm_only;dump_native",
    "llvm_only;no_lower_intrinsics",
];
const STAGE_OPTIONS: &[&str] = &[
    "no_always_inline",
    "no_enable_early_simplifications",
    "no_enable_early_optimizations",
    "no_enable_early_optimizations;dump_native",
    "no_enable_scalar_optimizations",
    "no_enable_loop_optimizations",
    "no_enable_vector_pipeline",
    "no_lower_intrinsics;no_remove_ni",
    "no_cleanup",
    "warn_missed_transformations",
];

#[derive(clap::Args, Default)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    for (version, more_options) in [("1.12", STAGE_OPTIONS), ("1.10", &[])] {
        let julia = Julia::install(workspace, version)?;
        let llvm = Llvm::install(workspace, llvm_for_julia(version))?;
        let ours = options.subject.opt(workspace, &llvm, Profile::Debug, version)?;
        let theirs = Opt::reference(workspace, &julia)?;
        let elements: Vec<String> = (0..=3)
            .flat_map(|level| OPTIONS.iter().chain(more_options).map(move |option| element(level, option)))
            .collect();
        system::parallel(&elements, |element| compare(element, &ours, &theirs, llvm.major == julia.llvm))?;
        println!("Julia {}: {} pipelines have the same passes in the same order", julia.release, elements.len());
        check_probe_of_newer_buffers(workspace, &julia)?;
        let facts = check_profile(workspace, &julia, &ours)?;
        println!("Julia {}: its {facts} facts and its pools are the built-in ones", julia.release);
    }
    Ok(())
}

fn element(level: u8, option: &str) -> String {
    format!("julia<level={level}{}{option}>", if option.is_empty() { "" } else { ";" })
}

/// The options of LLVM's passes are compared too, if both print them with the same LLVM.
fn compare(element: &str, ours: &Opt, theirs: &Opt, same_llvm: bool) -> Result<()> {
    let print = |opt: &Opt, text: &str| opt.passes(text).args(["-print-pipeline-passes", "-disable-output"]).read();
    let text = ours.passes(element).args(["--print-pipeline", "--no-ports"]).read()?;
    let [ours, theirs] = [print(ours, text.trim())?, print(theirs, element)?].map(|text| tokens(&text, same_llvm));
    let agreed = ours.iter().zip(&theirs).take_while(|(ours, theirs)| ours == theirs).count();
    ensure!(agreed > 0 && ours == theirs, {
        let context = |tokens: &[String]| tokens[agreed.saturating_sub(2)..tokens.len().min(agreed + 4)].join(" ");
        format!("{element} differs:\n  ours:   … {} …\n  Julia's: … {} …", context(&ours), context(&theirs))
    });
    Ok(())
}

/// Passes, `manager(` and `)`, without empty managers, which pipeline text cannot express.
fn tokens(pipeline: &str, with_options: bool) -> Vec<String> {
    let mut tokens: Vec<String> = Vec::new();
    // Julia 1.10's final lowering is a module pass that visits each function, and ours a function pass.
    let pipeline = pipeline.replace("function(FinalLowerGC)", "FinalLowerGC");
    let spaced = pipeline.replace('(', "(,").replace(')', ",)");
    for token in spaced.trim().split(',').filter(|token| !token.is_empty()) {
        if token == ")" && tokens.pop_if(|last| last.ends_with('(')).is_some() {
            continue;
        }
        // Julia's passes, which start with a capital, print no options.
        let keeps_options = with_options && !token.starts_with(char::is_uppercase) || token.ends_with('(');
        tokens.push(token.split_once('<').filter(|_| !keeps_options).map_or(token, |(name, _)| name).to_owned());
    }
    tokens
}

/// Returns the number of facts that were compared.
fn check_profile(workspace: &Workspace, julia: &Julia, ours: &Opt) -> Result<usize> {
    let saved = workspace.scratch("pipelines")?.join("profile.json");
    ours.command().arg("--probe-julia").arg(julia.executable()).arg("-o").arg(&saved).read()?;
    let print = |extra: &[&std::ffi::OsStr]| -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&ours.command().arg("--print-runtime").args(extra).read()?)?)
    };
    let mut probed: serde_json::Value = serde_json::from_str(&system::read(&saved)?)?;
    ensure!(
        print(&["--runtime".as_ref(), saved.as_ref()])?["facts"] == probed["facts"],
        "the profile loads differently"
    );
    // The JIT's target belongs to the machine, so no built-in profile has it.
    if let Some(facts) = probed["facts"].as_object_mut() {
        facts.retain(|name, _| !name.starts_with("jit_"));
    }
    let built_in = print(&[])?;
    for part in ["facts", "pools"] {
        let (probed, built_in) = (&probed[part], &built_in[part]);
        ensure!(probed == built_in, "the {part} differ:\n  probed:   {probed}\n  built in: {built_in}");
    }
    Ok(probed["facts"].as_object().map_or(0, serde_json::Map::len))
}

/// No installable Julia counts a handler's buffer in wider units than bytes.
fn check_probe_of_newer_buffers(workspace: &Workspace, julia: &Julia) -> Result<()> {
    const CODE: &str = "include(ARGS[1]); print(Probe.stack_buffer(ARGS[2]))";
    const IR: &str = "%gcframe = alloca [3 x ptr], align 16\n%handler = alloca [17 x i128], align 16";
    let mut probe = Command::new(julia.executable());
    probe.args(["--startup-file=no", "-e", CODE]).arg(workspace.root.join("tools/jlopt/src/probe.jl")).arg(IR);
    let read = probe.read()?;
    ensure!(read == r#"("%handler", 272, 16)"#, "the probe reads a buffer of 272 bytes as {read}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_keep_the_nesting_and_drop_empty_managers() {
        let pipeline = "cgscc(function()),function(gvn<>,loop(licm<a;b>)),LowerPTLSPass<imaging>\n";
        assert_eq!(tokens(pipeline, true), ["function(", "gvn<>", "loop(", "licm<a;b>", ")", ")", "LowerPTLSPass"]);
        assert_eq!(tokens(pipeline, false)[1], "gvn");
    }
}
