//! Global roots and constant objects, in a JIT and in an executable.

use std::fs;
use std::path::Path;
use std::process::Command;

use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::module::Linkage;
use juliair_gc::inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use juliair_gc::{Collector, Runtime, ThreadState, WriteBarrier, parse_module};

use crate::front_end::{Program, Result, both_lowerings, build, call_main, load, lower, program, run};
use crate::heap::{REPRESENTATIONS, TAG_SHIFT, Thread, barriers, collector, word};

/// With an input, boxes it and `second` in a global that has a number between them. With 0, collects and reads them.
fn remembering(is_marked: bool, second: u64) -> impl Program + Copy {
    program(move |f| {
        let tracked = f.gc.tracked_type();
        let ty =
            f.context.struct_type(&[tracked.into(), f.context.i64_type().into(), tracked.array_type(2).into()], false);
        let variable = f.module.add_global(ty, None, "state");
        variable.set_initializer(&ty.const_zero());
        variable.set_linkage(Linkage::Internal);
        if is_marked {
            f.gc.mark_global_root(variable);
        }
        let field = |index| f.builder.build_struct_gep(ty, variable.as_pointer_value(), index, "");
        let [write, read] = ["write", "read"].map(|name| f.context.append_basic_block(f.main, name));
        f.builder.build_switch(f.input(), write, &[(f.number(0), read)])?;

        f.builder.position_at_end(write);
        f.builder.build_store(field(1)?, f.number(0x1000))?;
        f.builder.build_store(field(0)?, f.boxed(f.input())?)?;
        f.builder.build_store(field(2)?, f.boxed(f.number(second))?)?;
        f.builder.build_return(Some(&f.number(0)))?;

        f.builder.position_at_end(read);
        f.collect(f.null())?;
        let [first, second] =
            [0, 2].map(|index| f.unbox(f.builder.build_load(tracked, field(index)?, "")?.into_pointer_value()));
        Ok(f.builder.build_int_add(first?, second?, "")?)
    })
}

#[test]
fn the_globals_of_each_module_keep_their_objects_and_follow_them() -> Result {
    for lowering in both_lowerings() {
        let runtime = Runtime::custom(collector(WriteBarrier::None).with_moving_objects())?;
        let (context, thread) = (Context::create(), Thread::new(runtime.collector().unwrap()));
        let mut engines = Vec::new();
        for second in [10, 20] {
            let module = build(&context, &runtime, remembering(true, second))?;
            lower(&runtime, lowering, &module)?;
            engines.push(load(&module, &thread)?);
            call_main(engines.last().unwrap(), &thread, 5)?;
        }
        let held = || thread.global_slots().map(|slot| word(slot).get()).collect::<Vec<_>>();
        let before = held();
        assert_eq!([call_main(&engines[0], &thread, 0)?, call_main(&engines[1], &thread, 0)?], [15, 25]);
        assert_eq!(before.len(), 4);
        assert_eq!(before.iter().zip(held()).filter(|(before, now)| *before != now).count(), 4);

        let table = thread.heap.borrow().tables[0];
        // SAFETY: nothing is walking the list.
        assert!(unsafe { thread.globals.remove(table) });
        drop(engines.remove(0));
        assert_eq!((call_main(&engines[0], &thread, 0)?, held().len(), thread.heap.borrow().lost), (25, 2, 0));
    }
    Ok(())
}

#[test]
fn a_global_that_is_not_marked_is_no_root() -> Result {
    let (context, runtime) = (Context::create(), Runtime::custom(collector(WriteBarrier::None))?);
    let (module, thread) =
        (build(&context, &runtime, remembering(false, 10))?, Thread::new(runtime.collector().unwrap()));
    lower(&runtime, both_lowerings()[1], &module)?;
    let engine = load(&module, &thread)?;
    call_main(&engine, &thread, 5)?;
    assert_ne!(call_main(&engine, &thread, 0)?, 15);
    assert!(thread.heap.borrow().tables.is_empty());
    Ok(())
}

#[test]
fn constant_objects_mix_with_those_of_the_heap() -> Result {
    let constants = program(|f| {
        let tracked = f.gc.tracked_type();
        let representation = f.representation;
        let bits = representation.integer_tag().map_or(15, |tag| representation.immediate_bits(7, tag));
        let last_tag = representation.object_tags().iter().last().unwrap();
        let seven = f.gc.constant_object_as(last_tag, "", 1 << TAG_SHIFT, f.number(bits))?;
        let ring = f.gc.declare_constant_object("ring", tracked.array_type(2))?;
        let defined = f.gc.constant_object("ring", 2 << TAG_SHIFT | 1, tracked.const_array(&[seven, ring]))?;
        assert_eq!(defined, ring);
        let empty = f.gc.constant_object("", 0, f.context.const_struct(&[], false))?;

        let array = f.collect(f.array(4)?)?;
        f.gc.store(array, 0, seven)?;
        f.gc.store(array, 8, f.field(f.field(f.collect(ring)?, 1)?, 0)?)?;
        f.gc.copy_references(array, 16, ring, 0, f.input())?;
        f.gc.fill_references(array, 24, empty, 1)?;
        let digits = f.digits(f.collect(array)?, 3)?;
        Ok(f.builder.build_int_add(digits, f.builder.build_int_mul(f.gc.tag_of(ring)?, f.number(1000), "")?, "")?)
    });
    for barrier in barriers() {
        let collectors =
            REPRESENTATIONS.map(|words| collector(barrier.clone()).with_representation(words).with_moving_objects());
        for (lowering, collector) in
            both_lowerings().into_iter().flat_map(|it| collectors.iter().map(move |other| (it, other)))
        {
            let outcome = run(collector, lowering, constants, 1)?;
            assert_eq!((outcome.result, outcome.heap.lost), (512_777, 0), "{barrier:?}");
            assert_eq!((outcome.heap.allocations, outcome.counter("constant objects")), (1, 3));
            // The only call is for the copy, which does not look at its children.
            assert!(!barrier.tests_ages() || outcome.heap.barrier_calls == 1);
        }
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn an_executable_has_every_table_before_the_modules_own_constructors() -> Result {
    const MAIN: &str = r#"
        #include <stdio.h>
        struct table { void *link; size_t runs, constants; struct { long **first; size_t count; } run[]; };
        static size_t slots, tables, tables_when_started;
        static long sum;
        void add_globals(struct table *table) {
            tables++;
            for (size_t run = 0; run < table->runs; run++) slots += table->run[run].count;
            long **constants = (long **)&table->run[table->runs];
            for (size_t index = 0; index < table->constants; index++) sum += constants[index][-1] + constants[index][0];
        }
        void started(void) { tables_when_started += tables; }
        int main(void) { printf("%zu %zu %ld %zu", tables, slots, sum, tables_when_started); }
    "#;
    let text = |count: u32| {
        format!(
            "@roots = internal global [{count} x ptr addrspace(10)] zeroinitializer, !gc.root !0
            @object = private constant [2 x i64] [i64 1000, i64 {count}], !gc.constant !0
            @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 101, ptr @started, ptr null }}]
            declare void @started()
            !0 = !{{}}"
        )
    };
    Target::initialize_native(&InitializationConfig::default())?;
    let triple = TargetMachine::get_default_triple();
    let machine = Target::from_triple(&triple)?
        .create_target_machine(&triple, "", "", OptimizationLevel::None, RelocMode::PIC, CodeModel::Default)
        .unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("global-tables");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("main.c"), MAIN)?;
    let runtime = Runtime::custom(Collector::new("allocate", ThreadState::Argument).with_globals("add_globals"))?;
    for count in [3, 40] {
        let context = Context::create();
        let module = parse_module(&context, text(count), "test")?;
        module.set_triple(&triple);
        module.set_data_layout(&machine.get_target_data().get_data_layout());
        // A second run must not list anything again.
        both_lowerings().into_iter().try_for_each(|lowering| lower(&runtime, lowering, &module).map(drop))?;
        machine.write_to_file(&module, FileType::Object, &folder.join(format!("{count}.o")))?;
    }
    let link = Command::new("cc")
        .args(["main.c", "3.o", "40.o", "-Wl,--gc-sections", "-o", "main"])
        .current_dir(&folder)
        .status();
    assert!(link?.success());
    assert_eq!(String::from_utf8(Command::new(folder.join("main")).output()?.stdout)?, "2 43 2043 4");
    Ok(())
}
