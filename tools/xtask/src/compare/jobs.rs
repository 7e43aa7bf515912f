//! How much sooner two jobs finish many modules than one.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use juliair_harness::corpus::Mode;
use juliair_harness::opt::{Opt, TARGET_FEATURES};
use juliair_harness::system::Run;

use super::Figure;

pub fn time(ours: &Opt, modules: &[PathBuf], repeats: u32) -> Result<Vec<Figure>> {
    let output = tempfile::tempdir()?;
    let mut best = [f64::INFINITY; 2];
    for _ in 0..repeats {
        for (best, jobs) in best.iter_mut().zip(["-j1", "-j2"]) {
            let mut command = ours.passes(Mode::Jit.pipeline());
            let start = Instant::now();
            command.args([jobs, TARGET_FEATURES, "--out-dir"]).arg(output.path()).args(modules).read()?;
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    println!("\n{} modules take {:.1} s with one job and {:.1} s with two", modules.len(), best[0], best[1]);
    Ok(vec![Figure::new("Wall time of two jobs, against one", best[1] / best[0]).off_chart()])
}
