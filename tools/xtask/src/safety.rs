//! The tests of the safe API under valgrind, which sees a read of freed memory even where it does no harm.

use anyhow::Result;

use crate::system::Run;
use crate::tools::install_valgrind;
use crate::workspace::cargo;

pub fn run() -> Result<()> {
    install_valgrind()?;
    let runner = serde_json::to_string(&["valgrind", "--quiet", "--error-exitcode=99", "--read-inline-info=no"])?;
    // With the whole workspace's features, these are the programs that `cargo test` has built.
    let mut test = cargo();
    test.args(["test", "--workspace", "--test=safety", "--no-fail-fast", "--quiet"]);
    test.arg(format!("--config=target.'cfg(unix)'.runner={runner}")).run()
}
