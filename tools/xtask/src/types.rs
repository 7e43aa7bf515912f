//! Checks juliair-types against each installable Julia.

use anyhow::Result;
use juliair_harness::system::Run;
use juliair_harness::tools::{DEFAULT_LLVM, Julia, Llvm};
use juliair_harness::workspace::{Workspace, cargo};

#[derive(clap::Args)]
pub struct Options {
    /// The Julia to compare with (repeatable)
    #[arg(long = "julia", value_name = "VERSION", default_values = ["1.10", "1.12"])]
    julias: Vec<String>,
    /// How many types to compare: half from Julia's libraries, and half generated
    #[arg(long, value_name = "N", default_value_t = 4000, value_parser = clap::value_parser!(u32).range(100..))]
    types: u32,
    /// How many of the libraries' methods to compare the signatures of
    #[arg(long, value_name = "N", default_value_t = 1000)]
    methods: u32,
    /// What chooses the sample and the generated types
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
}

impl Options {
    pub fn sample() -> Self {
        Self { julias: vec!["1.10".into(), "1.12".into()], types: 400, methods: 100, seed: 1 }
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let llvm = Llvm::install(workspace, DEFAULT_LLVM)?;
    for version in &options.julias {
        let mut test = cargo();
        test.args(["test", "--quiet", "--package=juliair-types", "--test=julia"]);
        llvm.select(&mut test);
        test.env("JULIA", Julia::install(workspace, version)?.executable());
        for (name, number) in [("TYPES", options.types), ("METHODS", options.methods), ("SEED", options.seed)] {
            test.env(format!("JULIAIR_{name}"), number.to_string());
        }
        test.args(["--", "--nocapture"]).run()?;
    }
    Ok(())
}
