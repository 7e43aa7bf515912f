//! Benchmarking one pass with criterion: `cargo bench -p short-examples`.

use criterion::{BenchmarkId, Criterion, Throughput};
use juliair_gc::inkwell::context::Context;
use juliair_gc::{LateLowerGcFrame, PassManager, Runtime};

/// A function in which `count` objects are live at once.
fn source(count: u64) -> String {
    let makes: String = (0..count).map(|index| format!("%object{index} = call ptr addrspace(10) @make()\n")).collect();
    let uses: String = (0..count).map(|index| format!("call void @use(ptr addrspace(10) %object{index})\n")).collect();
    format!(
        "declare ptr addrspace(10) @make()
         declare void @use(ptr addrspace(10))
         define void @f() {{ {makes} {uses} ret void }}"
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pass = PassManager::new(&Runtime::julia("1.12")?).add(LateLowerGcFrame::default());
    let context = Context::create();
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("late lowering");
    for count in [100, 1_000] {
        let module = juliair_gc::parse_module(&context, source(count), "benchmark")?;
        group.throughput(Throughput::Elements(count)).bench_function(BenchmarkId::from_parameter(count), |bencher| {
            // A pass changes its input, so each run gets a copy. The report's time leaves out copying and verifying.
            bencher.iter_custom(|runs| (0..runs).map(|_| pass.run(&module.clone()).unwrap().time()).sum());
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
