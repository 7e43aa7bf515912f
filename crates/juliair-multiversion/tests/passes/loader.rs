//! Generated images, read back by a model of Julia's loader: whichever target it picks, every way
//! to reach a function must lead to that target's version.

use std::fmt::Write;

use juliair_core::inkwell::context::Context;
use juliair_core::ir::{Function, Global, HandleMap, Kind, Module, Value};
use juliair_core::{PassManager, inspect};
use juliair_multiversion::{CloneReasons, CloneTarget, MultiVersioning};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use test_support::transform;

use crate::runtime;

const TAG: u32 = 1 << 31;
const REASONS: [CloneReasons; 3] = [CloneReasons::MATH, CloneReasons::SIMD, CloneReasons::FLOAT16];
const CONTENTS: [&str; 3] =
    ["fadd fast double 1.0, 2.0", "add <2 x i8> zeroinitializer, zeroinitializer", "fneg half 1.0"];

#[derive(Clone, Debug)]
struct Source {
    contents: Option<usize>,
    callees: Vec<usize>,
    in_variable: bool,
    aliased: bool,
}

fn sources() -> impl Strategy<Value = Vec<Source>> {
    (1..7usize).prop_flat_map(|count| {
        let parts = (prop::option::of(0..CONTENTS.len()), vec(0..count, 0..3), any::<bool>(), any::<bool>());
        vec(
            parts.prop_map(|(contents, callees, in_variable, aliased)| Source {
                contents,
                callees,
                in_variable,
                aliased,
            }),
            count,
        )
    })
}

/// The second target clones everything, so that every function counts as cloned.
fn targets() -> impl Strategy<Value = Vec<CloneTarget>> {
    vec((prop::option::weighted(0.8, 0..REASONS.len()), any::<prop::sample::Index>()), 0..5).prop_map(|choices| {
        let mut targets = vec![CloneTarget::new("t0", ""), CloneTarget::new("t1", "").cloning_all()];
        let mut leaders = vec![0, 1];
        for (reason, base) in choices {
            let target = CloneTarget::new(format!("t{}", targets.len()), "");
            leaders.extend(reason.is_none().then_some(targets.len() as u32));
            targets.push(match reason {
                Some(reason) => target.cloning(REASONS[reason]).based_on(*base.get(&leaders)),
                None => target.cloning_all(),
            });
        }
        targets
    })
}

fn image(sources: &[Source]) -> String {
    let count = sources.len();
    let entries: Vec<_> = (0..count).map(|index| format!("ptr @f{index}")).collect();
    let mut ir = format!(
        r#"@jl_fvars = global [{count} x ptr] [{}]
        @jl_fvar_idxs = constant [{count} x i32] zeroinitializer
        @data = global i64 0
        @jl_gvars = global [1 x ptr] [ptr @data]
        @jl_gvar_idxs = constant [1 x i32] zeroinitializer
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 1, !"julia.mv.enable", i32 1}}
        "#,
        entries.join(", ")
    );
    for (index, source) in sources.iter().enumerate() {
        let calls: String = source.callees.iter().map(|callee| format!("call void @f{callee}()\n")).collect();
        let contents = source.contents.map_or("", |contents| CONTENTS[contents]);
        writeln!(ir, "define void @f{index}() {{\n{contents}\n{calls}ret void }}").unwrap();
        if source.in_variable {
            writeln!(ir, "@v{index} = global {{ i8, [2 x ptr] }} {{ i8 1, [2 x ptr] [ptr null, ptr @f{index}] }}")
                .unwrap();
        }
        if source.aliased {
            writeln!(ir, "@a{index} = alias void (), ptr @f{index}").unwrap();
        }
    }
    ir
}

fn table<'ir>(module: Module<'ir>, name: &str) -> Option<Vec<Value<'ir>>> {
    let initial = module.global(name)?.initializer()?;
    Some((0..).map_while(|index| initial.constant_element(index)).collect())
}

/// The global and offset that a table's entry stands for, as a pointer or as a distance from `base`.
fn place<'ir>(mut entry: Value<'ir>, base: Global<'ir>) -> (Global<'ir>, u64) {
    let mut offset = 0;
    loop {
        match entry.operator() {
            Kind::ConstantInt => return (base, entry.as_u64().unwrap()),
            Kind::Add => offset = entry.operand(1).as_u64().unwrap(),
            Kind::Sub => assert_eq!(entry.operand(1).operand(0), base.value()),
            Kind::Trunc | Kind::PtrToInt => {}
            _ => return (entry.as_global().unwrap(), offset),
        }
        entry = entry.operand(0);
    }
}

/// The version of each function, and the contents of memory, once the image is loaded for a target.
fn load(module: Module<'_>, target: usize) -> (Vec<Function<'_>>, HandleMap<(Global<'_>, u64), Function<'_>>) {
    let base = |alias, otherwise| match module.global(alias) {
        Some(alias) => alias.operand(0).as_global().unwrap(),
        None => module.global(otherwise).unwrap(),
    };
    let (text, data) = (base("jl_fvar_base", "jl_fvar_ptrs"), base("jl_gvar_base", "jl_clone_slots"));
    let functions = |pointers, offsets, header| -> Vec<Function<'_>> {
        let entries = table(module, pointers).unwrap_or_else(|| table(module, offsets).unwrap().split_off(header));
        entries.into_iter().map(|entry| place(entry, text).0.as_function().unwrap()).collect()
    };
    let originals = functions("jl_fvar_ptrs", "jl_fvar_offsets", 1);
    let mut clones = functions("jl_clone_ptrs", "jl_clone_offsets", 0).into_iter();
    let mut words = table(module, "jl_clone_idxs").unwrap().into_iter().map(|word| word.as_u64().unwrap() as u32);

    let mut chosen: Vec<Vec<Function<'_>>> = Vec::new();
    let mut relocated = Vec::new();
    for index in 0..=target {
        let count = words.next().unwrap();
        let mut versions = match (index, count & TAG) {
            (0, _) => originals.clone(),
            (_, TAG) => clones.by_ref().take(originals.len()).collect(),
            _ => chosen[words.next().unwrap() as usize].clone(),
        };
        relocated.clear();
        for word in words.by_ref().take((count & !TAG) as usize) {
            if count & TAG == 0 {
                versions[(word & !TAG) as usize] = clones.next().unwrap();
            }
            relocated.extend(((count | word) & TAG != 0).then_some(u64::from(word & !TAG)));
        }
        chosen.push(versions);
    }
    let versions = chosen.pop().unwrap();
    let slots = table(module, "jl_clone_slots").unwrap();
    assert_eq!(slots[0].as_u64(), Some(slots.len() as u64 / 2));
    let slots: Vec<_> = slots[1..].chunks(2).map(|pair| (pair[0].as_u64().unwrap(), place(pair[1], data))).collect();
    assert!(slots.is_sorted_by_key(|&(index, _)| index) && relocated.is_sorted());
    let filled = slots.into_iter().filter(|(index, _)| relocated.contains(index));
    let memory = filled.map(|(index, place)| (place, versions[index as usize])).collect();
    (versions, memory)
}

fn check(module: Module<'_>, sources: &[Source], targets: &[CloneTarget]) {
    for (index, target) in targets.iter().enumerate() {
        let (versions, memory) = load(module, index);
        let reached = |caller: Function<'_>| -> Vec<String> {
            let targets = caller.instructions().filter_map(|inst| inst.as_call()).map(|call| call.target());
            let loaded = |load: Value<'_>| memory[&(module.global(&load.operand(0).name()).unwrap(), 0)].name();
            targets.map(|callee| if callee.kind() == Kind::Load { loaded(callee) } else { callee.name() }).collect()
        };
        for (number, (source, &version)) in sources.iter().zip(&versions).enumerate() {
            assert_eq!(version.name().split('.').next().unwrap(), format!("f{number}"));
            let cpu = version.string_attribute("target-cpu").unwrap();
            let is_wanted = source.contents.is_some_and(|contents| target.reasons().contains(REASONS[contents]));
            let may_inherit = !target.clones_all() && !is_wanted;
            assert!(cpu == target.cpu() || (may_inherit && cpu == targets[target.base() as usize].cpu()));

            assert_eq!(
                reached(version),
                source.callees.iter().map(|&callee| versions[callee].name()).collect::<Vec<_>>()
            );
            if let Some(variable) = module.global(&format!("v{number}")) {
                assert_eq!(memory[&(variable, 16)], version);
            }
            if source.aliased {
                assert_eq!(reached(module.function(&format!("a{number}")).unwrap()), [version.name()]);
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(300) })]

    #[test]
    fn every_target_reaches_its_own_versions(
        sources in sources(),
        targets in targets(),
        version in prop::sample::select(&["1.10", "1.11", "1.12", "1.14"][..]),
    ) {
        let passes = PassManager::new(&runtime(version)).add(MultiVersioning::default().with_targets(targets.clone()));
        let context = Context::create();
        let module = transform(&context, &passes, &image(&sources)).unwrap();
        inspect(&module, &runtime(version), |cx| check(cx.module(), &sources, &targets));
    }
}
