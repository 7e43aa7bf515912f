//! The checker against the code of one barrier: it must accept that, and reject it damaged or for another description.

use juliair_core::dialect::{Collector, Representation, RuntimeValue, TagSet, ThreadState, WriteBarrier};
use juliair_core::inkwell::context::Context;
use juliair_core::ir::{Builder, Inst, Kind};
use juliair_core::{PassManager, Registry, Runtime, inspect_trusted, parse_module};

use super::ExpandRuntime;
use crate::check::hooks::Expansion;

const WRITES: [&str; 3] = [
    "(T, D, T, ...) @julia.field_write_barrier.p11(T %parent, D %slot, T %child)",
    "@juliair.fill_references(T %parent, D %slot, T %child, W %count)",
    "@juliair.copy_references(T %parent, D %slot, D %from, W %count)",
];

/// No two of these may be taken for each other.
fn barriers() -> Vec<WriteBarrier> {
    use RuntimeValue::{Constant, Global, Thread};
    let (function, largest_young_cell) = (|| "hook".to_owned(), 0);
    let cards = |table, card_bytes, dirty, marks_slot| WriteBarrier::CardTable {
        table,
        card_bytes,
        dirty,
        marks_slot,
        largest_young_cell,
    };
    let log = |table, bytes_per_bit, offset| WriteBarrier::LogBit {
        table,
        bytes_per_bit,
        offset,
        function: function(),
        largest_young_cell,
    };
    let range = |start, end| WriteBarrier::AddressRange { start, end, function: function(), largest_young_cell };
    vec![
        cards(Thread(16), 512, 1, true),
        cards(Thread(16), 512, 1, false),
        cards(Thread(16), 512, 0xff, true),
        cards(Thread(24), 512, 1, true),
        cards(Constant(0xfff0_0000), 8, 1, true),
        cards(Global("cards".into()), 256, 1, true),
        log(Thread(16), 4, 0),
        log(Thread(16), 4, 4),
        log(Constant(0), 8, 0),
        range(Thread(16), Thread(24)),
        range(Constant(0x10_0000), Constant(0x20_0000)),
        range(Constant(0x10_0000), Constant(0x20_0008)),
        range(Constant(0x10_0008), Constant(0x20_0000)),
        range(Global("start".into()), Constant(0xffff_fff8)),
        WriteBarrier::Snapshot { flag: Thread(16), function: function() },
        WriteBarrier::Snapshot { flag: Global("marking".into()), function: function() },
        WriteBarrier::Generational(function()),
        WriteBarrier::Before(function()),
    ]
}

/// The width of a word, and what its bits mean.
type Target = (u32, Representation);

const TARGETS: [Target; 5] = [
    (32, Representation::Pointers),
    (64, Representation::Pointers),
    (32, Representation::Tagged { bits: 2, integer_tag: 0, object_tags: TagSet::of(&[1]) }),
    (64, Representation::Tagged { bits: 3, integer_tag: 0, object_tags: TagSet::of(&[1, 3, 7]) }),
    (64, Representation::NanBoxed { integer_tag: 1, object_tags: TagSet::of(&[2, 3]) }),
];

fn collector(barrier: &WriteBarrier, representation: Representation) -> Collector {
    Collector::new("new", ThreadState::Argument)
        .with_frame_chain_at(8)
        .with_header(1, 2)
        .with_barrier(barrier.clone())
        .with_representation(representation)
}

/// Expands `write` for `barrier`. `judge` gets that code, and the checker's verdict on it for any barrier.
fn with_code(
    write: &str,
    (bits, representation): Target,
    barrier: &WriteBarrier,
    judge: impl for<'ir> FnOnce(Vec<Inst<'ir>>, &dyn Fn(&WriteBarrier) -> bool),
) {
    let text = format!(
        "target datalayout = \"p:{bits}:{bits}\"
        declare void @julia.field_write_barrier.p11(T, D, T, ...)
        declare void @juliair.fill_references(T, D, T, W)
        declare void @juliair.copy_references(T, D, D, W)
        define void @f(T %parent, D %slot, T %child, D %from, W %count) {{
          call void {write}
          ret void
        }}"
    );
    let text =
        text.replace('T', "ptr addrspace(10)").replace('D', "ptr addrspace(11)").replace('W', &format!("i{bits}"));
    let (context, runtime, mut registry) =
        (Context::create(), Runtime::custom(collector(barrier, representation)).unwrap(), Registry::default());
    let module = parse_module(&context, &text, "test").unwrap();
    registry.register::<ExpandRuntime, _>();
    PassManager::new(&runtime).add_text_from(&registry, "jl-expand-runtime<check>").run(&module).unwrap();

    inspect_trusted(&module, &runtime, |cx| {
        let name = write.split('@').nth(1).and_then(|rest| rest.split('(').next()).unwrap();
        let function = cx.module().function("f").unwrap();
        let code: Vec<_> = function.instructions().collect();
        let arguments = function.parameters().filter(|it| write.contains(&format!("%{}", it.name())));
        // The call comes back, and goes from the start of its code to the end.
        let call = Builder::after(code[0]).call(cx.module().function(name).unwrap(), &arguments.collect::<Vec<_>>());
        let expansion = Expansion::before(call);
        call.move_before(*code.iter().find(|inst| inst.kind() == Kind::Ret).unwrap());
        judge(code, &|barrier| match call.intrinsic() {
            Some(_) => expansion.check(&collector(barrier, representation)).is_ok(),
            None => expansion.check_range_write(&collector(barrier, representation), barrier).is_ok(),
        });
    });
}

fn each_case(mut test: impl FnMut(&str, Target, &WriteBarrier)) {
    for (write, target) in WRITES.into_iter().flat_map(|write| TARGETS.map(|target| (write, target))) {
        barriers().iter().for_each(|barrier| test(write, target, barrier));
    }
}

#[test]
fn code_passes_for_its_own_description_alone() {
    each_case(|write, target, barrier| {
        with_code(write, target, barrier, |_, accepts| {
            for other in barriers() {
                assert_eq!(accepts(&other), other == *barrier, "{write} of {barrier:?} as {other:?}, {target:?}");
            }
        });
    });
}

#[test]
fn a_wrong_branch_or_a_wrong_write_is_rejected() {
    each_case(|write, target, barrier| {
        with_code(write, target, barrier, |code, accepts| {
            for inst in code.into_iter().skip(1) {
                // The two ways of a branch, or the last two pointers of a store or call.
                let pointers: Vec<_> =
                    (0..inst.operand_count()).filter(|&it| inst.operand(it).ty().is_pointer()).collect();
                let same_type = |pair: &&[u32]| {
                    let [first, second] = [pair[0], pair[1]].map(|index| inst.operand(index));
                    first.ty() == second.ty() && second.kind() != Kind::Function
                };
                let pair = match inst.kind() {
                    Kind::Br if inst.operand_count() == 3 => &[1, 2],
                    Kind::Select => &[1, 2],
                    Kind::Call => pointers.windows(2).rfind(same_type).unwrap_or_default(),
                    _ => continue,
                };
                let &[first, second] = pair else { continue };
                let swap = || {
                    let operands = [second, first].map(|index| inst.operand(index));
                    inst.set_operand(first, operands[0]);
                    inst.set_operand(second, operands[1]);
                };
                swap();
                assert!(!accepts(barrier), "{write} of {barrier:?} with {}", inst.value());
                swap();
            }
        });
    });
}
