//! A mistake that shows within one function is an error in the builder's words, and its nearest right program is none.

use juliair_gc::inkwell::IntPredicate;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::values::{IntValue, PointerValue};
use juliair_gc::{Collector, Error, LowerGc, Runtime, WriteBarrier};

use crate::front_end::{FrontEnd, Program, Result, both_lowerings, build, collector, lower};
use crate::running::generational;

#[track_caller]
fn refuses(collector: Collector, program: Program, message: &str, remedy: &str) {
    for lowering in [LowerGc::default(), LowerGc::default().unoptimized()] {
        let (context, runtime) = (Context::create(), Runtime::custom(collector.clone()).unwrap());
        let module = build(&context, &runtime, program).unwrap();
        let before = module.to_string();
        let error: Error = lowering.run(&runtime, &module).expect_err("it was accepted");
        assert!(error.to_string().contains(message) && error.remedy().unwrap().contains(remedy), "{error}");
        assert_eq!((error.function(), module.to_string()), (Some("main"), before));
    }
}

#[track_caller]
fn accepts(collector: Collector, program: Program) {
    for lowering in both_lowerings() {
        lower(collector.clone(), lowering, program).unwrap();
    }
}

/// `value`, as unoptimised code reads it: from a variable.
fn through_variable<'ctx>(it: &FrontEnd<'_, 'ctx>, value: PointerValue<'ctx>) -> Result<PointerValue<'ctx>> {
    let variable = it.builder.build_alloca(value.get_type(), "")?;
    it.builder.build_store(variable, value)?;
    let next = it.context.append_basic_block(it.main, "");
    it.builder.build_unconditional_branch(next)?;
    it.builder.position_at_end(next);
    Ok(it.builder.build_load(value.get_type(), variable, "")?.into_pointer_value())
}

fn store_unbarriered<'ctx>(
    it: &FrontEnd<'_, 'ctx>,
    parent: PointerValue<'ctx>,
    child: PointerValue<'ctx>,
) -> Result<IntValue<'ctx>> {
    it.builder.build_store(it.gc.field_address(parent, 0)?, child)?;
    it.unbox(it.escaped(parent)?)
}

#[test]
fn a_reference_that_is_stored_without_a_barrier() {
    let into_old: Program = |it| store_unbarriered(it, it.boxed(it.input())?, it.boxed(it.input())?);
    let behind_anothers: Program = |it| {
        let (parent, child, other) = (it.boxed(it.input())?, it.boxed(it.input())?, it.boxed(it.input())?);
        it.gc.store(parent, 0, other)?;
        store_unbarriered(it, parent, child)
    };
    let barrier_too_late: Program = |it| {
        let (parent, child) = (it.boxed(it.input())?, it.boxed(it.input())?);
        let result = store_unbarriered(it, parent, child)?;
        it.gc.write_barrier(parent, 0, child)?;
        Ok(result)
    };
    let hooks = [WriteBarrier::Before("log_store".into()), WriteBarrier::After("log_store".into())];
    for collector in hooks.map(|hook| collector().with_barrier(hook)).into_iter().chain([generational()]) {
        for program in [into_old, behind_anothers, barrier_too_late] {
            refuses(collector.clone(), program, "without a write barrier", "`store_without_barrier`");
        }
    }
    accepts(collector(), into_old);
    accepts(generational(), |it| {
        let child = it.boxed(it.input())?;
        store_unbarriered(it, through_variable(it, it.boxed(it.input())?)?, child)
    });
    accepts(generational(), |it| store_unbarriered(it, it.escaped(it.boxed(it.input())?)?, it.small(it.input())?));
}

#[test]
fn a_raw_address_outside_its_region() {
    fn read<'ctx>(it: &FrontEnd<'_, 'ctx>, address: PointerValue<'ctx>) -> Result<IntValue<'ctx>> {
        Ok(it.builder.build_load(it.context.i64_type(), address, "")?.into_int_value())
    }
    let programs: [Program; 4] = [
        |it| it.collect_and_read(it.gc.raw_address(it.boxed(it.input())?)?),
        |it| {
            let address = through_variable(it, it.gc.raw_address(it.boxed(it.input())?)?)?;
            it.gc.safepoint()?;
            read(it, address)
        },
        |it| {
            let object = it.boxed(it.input())?;
            let (region, address) = (it.gc.preserve(&[object])?, it.gc.raw_address(object)?);
            it.gc.release(region)?;
            it.collect()?;
            read(it, address)
        },
        |it| {
            let (object, other) = (it.boxed(it.input())?, it.boxed(it.input())?);
            let region = it.gc.preserve(&[other])?;
            let word = it.collect_and_read(it.gc.raw_address(object)?)?;
            it.gc.release(region)?;
            Ok(word)
        },
    ];
    for program in programs {
        refuses(collector(), program, "may have been freed", "`GcBuilder::preserve`");
    }
    accepts(collector(), |it| read(it, it.gc.raw_address(it.boxed(it.input())?)?));
    accepts(collector().with_leaves(["collect_and_read"]), programs[0]);
    accepts(collector(), |it| {
        let object = it.boxed(it.input())?;
        let region = it.gc.preserve(&[through_variable(it, object)?])?;
        let word = it.collect_and_read(it.gc.raw_address(through_variable(it, object)?)?)?;
        it.gc.release(region)?;
        Ok(word)
    });
}

#[test]
fn an_offset_past_the_size() {
    let message = "bytes 8 to 16 of an object of 8 bytes";
    refuses(collector(), |it| it.unbox(it.field(it.boxed(it.input())?, 1)?), message, "at least 16 bytes");
    let after_a_call: Program = |it| {
        let object = through_variable(it, it.boxed(it.input())?)?;
        it.collect()?;
        it.gc.store(object, 8, it.input())?;
        Ok(it.input())
    };
    refuses(collector(), after_a_call, message, "at least 16 bytes");
    // A dynamic language emits the accessor of another type, behind a test.
    accepts(collector(), |it| {
        let object = it.boxed(it.input())?;
        let [pair, done] = ["pair", "done"].map(|name| it.context.append_basic_block(it.main, name));
        let is_pair = it.builder.build_int_compare(IntPredicate::EQ, it.gc.tag_of(object)?, it.number(512), "")?;
        it.builder.build_conditional_branch(is_pair, pair, done)?;
        it.builder.position_at_end(pair);
        it.gc.store(object, 8, it.input())?;
        it.builder.build_unconditional_branch(done)?;
        it.builder.position_at_end(done);
        it.unbox(object)
    });
}

#[test]
fn a_store_after_an_immutable_load() {
    let overwrites: Program = |it| {
        let object = it.escaped(it.boxed(it.input())?)?;
        let old = it.gc.load_immutable(it.gc.tracked_type(), through_variable(it, object)?, 0)?;
        it.gc.store(object, 0, it.small(it.number(1))?)?;
        Ok(it.gc.bits_of(old.into_pointer_value())?)
    };
    refuses(collector(), overwrites, "after it was loaded as immutable", "`GcBuilder::load`");
    // Each turn fills a new object.
    accepts(collector(), |it| {
        let last =
            it.fold(it.input(), |_, index| Ok(it.gc.load_immutable(it.context.i64_type(), it.boxed(index)?, 0)?))?;
        Ok(last.into_int_value())
    });
}

#[test]
fn a_pointer_into_an_object_that_is_stored() {
    let stores: Program = |it| {
        through_variable(it, it.gc.field_address(it.boxed(it.input())?, 0)?)?;
        Ok(it.input())
    };
    refuses(collector(), stores, "a pointer into an object is stored", "`GcBuilder::field_address`");
}
