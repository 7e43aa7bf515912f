//! The tests of the safe API under valgrind, which sees a read of freed memory even where it does no harm.

use std::env;

use anyhow::Result;
use juliair_harness::system::Run;
use juliair_harness::tools::install_valgrind;
use juliair_harness::workspace::cargo;

const SEEDS: &str = "JULIAIR_EDIT_SEEDS";

pub fn run() -> Result<()> {
    install_valgrind()?;
    let runner = serde_json::to_string(&["valgrind", "--quiet", "--error-exitcode=99", "--read-inline-info=no"])?;
    // With the whole workspace's features, these are the programs that `cargo test` has built.
    let mut test = cargo();
    test.args(["test", "--workspace", "--test=safety", "--no-fail-fast", "--quiet"]);
    // Under valgrind a seed takes a third of a second.
    if env::var_os(SEEDS).is_none() {
        test.env(SEEDS, "0..60");
    }
    test.arg(format!("--config=target.'cfg(unix)'.runner={runner}")).run()
}
