//! How reading and lowering Julia's types grow with their number. The throughput is in types, so linear is constant.

use std::hint::black_box;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use juliair_types::inkwell::context::Context;
use juliair_types::{Boxed, Convention, Dialect, Lowering, Target, Type, Types, Version};

const COUNTS: [usize; 3] = [1_000, 10_000, 100_000];

/// `S0` to `S{count - 1}`. Each holds an earlier one inline, and has an LLVM type of its own.
fn source(count: usize) -> String {
    let define = |number: usize| {
        let earlier = if number == 0 { "Int".to_owned() } else { format!("S{}", number / 4) };
        let bytes = number + 2;
        format!(
            "struct S{number}; a::{earlier}; b::Union{{Nothing,Float32}}; c::NTuple{{{bytes},Int8}}; d::String; end\n"
        )
    };
    (0..count).map(define).collect()
}

fn parsed(source: &str) -> Types {
    let types = Types::new(Dialect::new(Version::V1_12), Target::X86_64);
    types.parse(source).unwrap();
    types
}

fn lower(types: &Types, context: &Context, all: &[Type<'_>]) {
    let lowering = Lowering::new(types, context);
    for &ty in all {
        black_box(lowering.julia_type(ty, Boxed::Refuse).unwrap());
        black_box(lowering.signature(&[ty], ty, Convention::Specialized).unwrap());
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("types");
    for count in COUNTS {
        let source = source(count);
        group.throughput(Throughput::Elements(count as u64));
        group.bench_function(BenchmarkId::new("parse", count), |bencher| bencher.iter(|| parsed(&source)));
        group.bench_function(BenchmarkId::new("lower", count), |bencher| {
            // Layouts and LLVM types are remembered, so each run needs new ones.
            let setup = || (parsed(&source), Context::create());
            let run = |(types, context): &mut (Types, Context)| {
                let all: Vec<_> = (0..count).map(|number| types.parse(&format!("S{number}")).unwrap()).collect();
                lower(types, context, &all);
            };
            bencher.iter_batched_ref(setup, run, BatchSize::PerIteration);
        });
    }
    group.finish();
    criterion.final_summary();
}
