//! `LowerGc` on a large module, as a front end calls it: with its checks of the input. Parsing is not timed.

use criterion::{BatchSize, Criterion, SamplingMode};
use juliair_core::TargetChoice;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{Collector, LowerGc, Runtime, parse_module};
use juliair_heap::HeapConfig;

const DECLARATIONS: &str = include_str!("ir/custom-declarations.ll");
const PROGRAM: &str = include_str!("ir/program.ll");
const COPIES: usize = 200;

fn main() {
    let copies = (0..COPIES).map(|number| PROGRAM.replace("NUMBER", &number.to_string()));
    let source = DECLARATIONS.to_owned() + "declare void @fail(ptr, i64) cold noreturn\n" + &copies.collect::<String>();
    let context = Context::create();
    let module = parse_module(&context, source, "program").unwrap();
    let machine = TargetChoice::new("", "", "").unwrap().apply(&module).unwrap().expect("an x86 back end");

    let frames = Runtime::custom(Collector::from_json(include_str!("ir/collector.json")).unwrap()).unwrap();
    let heap = Runtime::custom(HeapConfig::new().with_stack_maps().collector()).unwrap();
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("LowerGc");
    group.sampling_mode(SamplingMode::Flat);
    for (name, runtime, lowering) in [
        ("frames", &frames, LowerGc::default()),
        ("heap", &heap, LowerGc::default().with_polls()),
        ("heap, unoptimized", &heap, LowerGc::default().with_polls().unoptimized()),
    ] {
        group.bench_function(name, |bencher| {
            let lower = |copy: &mut _| lowering.run_for(runtime, copy, &machine).unwrap();
            bencher.iter_batched_ref(|| module.clone(), lower, BatchSize::PerIteration);
        });
    }
    group.finish();
    criterion.final_summary();
}
