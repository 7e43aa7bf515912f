//! One benchmark for each pass, and for the pipeline. Parsing and cloning are not timed.

use std::cell::LazyCell;
use std::env;
use std::path::PathBuf;

use criterion::Criterion;
use juliair_benches::CASES;
use juliair_core::inkwell::context::Context;

fn main() {
    let real_code = env::var_os("JULIAIR_BENCH_INPUTS").map(PathBuf::from);
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for case in CASES {
        let context = Context::create();
        // A case that the command line filters out costs nothing.
        let prepared = LazyCell::new(|| case.prepare(&context, real_code.as_deref()).unwrap());
        criterion.bench_function(case.name, |bencher| {
            let prepared = &*prepared;
            bencher.iter_custom(|runs| (0..runs).map(|_| prepared.time_in(&prepared.run().unwrap())).sum());
        });
    }
    criterion.final_summary();
}
