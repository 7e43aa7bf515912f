//! Programs give the right result under every kind of collector, collecting whenever they allow it.

use juliair_gc::inkwell::values::IntValue;
use juliair_gc::{Collector, LowerGc, Poll, ThreadState, WriteBarrier};

use crate::front_end::{FrontEnd, Program, Result, both_lowerings, collector, run};
use crate::heap::{BUMP_POINTER, CLASSES, FRAME_CHAIN, FREED, PAGE_POLL, TAG_SHIFT, flag_poll};

const INPUT: u64 = 20;
const SUM: u64 = INPUT * (INPUT - 1) / 2;

pub fn generational() -> Collector {
    collector().with_header(1, 2).with_barrier(WriteBarrier::Generational("remember".into()))
}

fn check_everywhere(program: Program, expected: u64) -> Result {
    let collectors = [
        collector().with_poll(Poll::Call("stop".into())),
        collector().with_bump_pointer(BUMP_POINTER).with_poll(flag_poll()),
        collector().with_size_classes("allocate_class", CLASSES).with_granule(16).with_header(2, 0),
        collector().with_barrier(WriteBarrier::Before("log_store".into())).with_poll(PAGE_POLL),
        collector().with_barrier(WriteBarrier::After("log_store".into())),
        generational(),
        generational().with_bump_pointer(BUMP_POINTER).with_poll(flag_poll()),
        Collector::new("allocate", ThreadState::Getter("current".into())).with_frame_chain_at(FRAME_CHAIN),
    ];
    for (collector, lowering) in collectors.iter().flat_map(|it| both_lowerings().map(|lowering| (it, lowering))) {
        assert_eq!(run(collector, lowering, program, INPUT)?.0, expected, "{collector:?}, {lowering:?}");
    }
    Ok(())
}

/// Builds a list of boxed numbers, then sums it into new boxes.
fn list<'ctx>(it: &FrontEnd<'_, 'ctx>) -> Result<IntValue<'ctx>> {
    let list = it.fold(it.gc.tracked_type().const_null(), |rest, index| {
        Ok(it.object(&[it.boxed(index)?, rest.into_pointer_value()])?.into())
    })?;
    let end = it.fold(it.object(&[it.boxed(it.number(0))?, list.into_pointer_value()])?, |state, _| {
        let (total, rest) = (it.field(state.into_pointer_value(), 0)?, it.field(state.into_pointer_value(), 1)?);
        let head = it.gc.load_immutable(it.gc.tracked_type(), rest, 0)?.into_pointer_value();
        it.gc.safepoint()?;
        let total = it.builder.build_int_add(it.unbox(total)?, it.unbox(head)?, "")?;
        Ok(it.object(&[it.boxed(total)?, it.field(rest, 1)?])?.into())
    })?;
    it.unbox(it.field(end.into_pointer_value(), 0)?)
}

/// Stores new boxes into an old array of the input's length, then sums them.
fn array<'ctx>(it: &FrontEnd<'_, 'ctx>) -> Result<IntValue<'ctx>> {
    let scaled = |number, bits| it.builder.build_left_shift(number, it.number(bits), "");
    let array = it.gc.allocate(scaled(it.input(), 3)?, scaled(it.input(), TAG_SHIFT)?)?;
    it.fold(array, |array, index| {
        it.gc.store(array.into_pointer_value(), scaled(index, 3)?, it.boxed(index)?)?;
        Ok(array)
    })?;
    let length = it.builder.build_right_shift(it.gc.tag_of(array)?, it.number(TAG_SHIFT), false, "")?;
    let total = it.fold(length, |total, index| {
        let element = it.gc.load(it.gc.tracked_type(), array, scaled(index, 3)?)?.into_pointer_value();
        Ok(it.builder.build_int_add(total.into_int_value(), it.unbox(element)?, "")?.into())
    })?;
    Ok(total.into_int_value())
}

#[test]
fn objects_in_phis_survive() -> Result {
    check_everywhere(list, SUM)
}

#[test]
fn young_objects_in_an_old_array_survive() -> Result {
    check_everywhere(array, SUM + INPUT)
}

#[test]
fn a_generational_collector_loses_them_without_its_barrier() -> Result {
    let unbarriered: Program = |it| {
        let parent = it.object(&[it.gc.tracked_type().const_null()])?;
        let child = it.boxed(it.input())?;
        it.gc.store_without_barrier(parent, 0, child)?;
        it.boxed(it.number(0))?;
        it.unbox(it.field(parent, 0)?)
    };
    assert_eq!(run(&generational(), LowerGc::default().unoptimized(), unbarriered, INPUT)?.0, FREED as u64 / 2);
    Ok(())
}

#[test]
fn objects_in_structs_and_variables_survive() -> Result {
    check_everywhere(
        |it| {
            let tracked = it.gc.tracked_type();
            let pair = it.context.struct_type(&[tracked.into(), tracked.array_type(1).into()], false);
            let variable = it.builder.build_alloca(pair, "variable")?;
            let value = it.builder.build_insert_value(pair.const_zero(), it.boxed(it.input())?, 0, "")?;
            let inner =
                it.builder.build_insert_value(tracked.array_type(1).const_zero(), it.boxed(it.number(3))?, 0, "")?;
            it.builder.build_store(variable, it.builder.build_insert_value(value, inner, 1, "")?)?;
            let holder = it.object(&[tracked.const_null(); 2])?;
            it.collect_and_read(holder)?;
            it.gc.store(holder, 0, it.builder.build_load(pair, variable, "")?)?;
            it.collect_and_read(holder)?;
            Ok(it.builder.build_int_mul(it.unbox(it.field(holder, 0)?)?, it.unbox(it.field(holder, 1)?)?, "")?)
        },
        3 * INPUT,
    )
}

#[test]
fn a_derived_pointer_keeps_its_object() -> Result {
    check_everywhere(
        |it| {
            it.collect_and_read(it.gc.field_address(it.object(&[it.small(it.number(0))?, it.small(it.input())?])?, 8)?)
        },
        2 * INPUT + 1,
    )
}

#[test]
fn a_raw_address_is_valid_in_a_preserve_region() -> Result {
    check_everywhere(
        |it| {
            let object = it.boxed(it.input())?;
            let region = it.gc.preserve(&[object])?;
            let word = it.collect_and_read(it.gc.raw_address(object)?)?;
            it.gc.release(region)?;
            Ok(word)
        },
        2 * INPUT + 1,
    )
}

#[test]
fn an_object_that_is_loaded_through_a_plain_argument_is_rooted() -> Result {
    let program: Program = |it| {
        let (raw, tracked) = (it.gc.thread()?.get_type(), it.gc.tracked_type());
        let signature = it.context.i64_type().fn_type(&[raw.into(), raw.into()], false);
        let take = it.module.add_function("take", signature, None);
        it.gc.mark_thread_parameter(take, 0);
        let variable = it.builder.build_alloca(tracked, "variable")?;
        it.builder.build_store(variable, it.boxed(it.input())?)?;
        let result = it.builder.build_call(take, &[it.gc.thread()?.into(), variable.into()], "")?;
        let caller = it.builder.get_insert_block().unwrap();

        it.builder.position_at_end(it.context.append_basic_block(take, "entry"));
        let place = take.get_last_param().unwrap().into_pointer_value();
        let object = it.builder.build_load(tracked, place, "")?.into_pointer_value();
        it.builder.build_store(place, tracked.const_null())?;
        it.collect_and_read(it.boxed(it.number(0))?)?;
        it.builder.build_return(Some(&it.unbox(object)?))?;
        it.builder.position_at_end(caller);
        Ok(result.try_as_basic_value().unwrap_basic().into_int_value())
    };
    check_everywhere(program, INPUT)
}

#[test]
fn new_fields_are_zero_though_the_cell_was_not() -> Result {
    check_everywhere(|it| it.collect_and_read(it.gc.field_address(it.gc.allocate(24, 3 << TAG_SHIFT)?, 16)?), 0)
}

#[test]
fn a_hook_sees_each_store_from_its_own_side() -> Result {
    let program: Program = |it| {
        let object = it.boxed(it.number(1))?;
        it.gc.store(object, 0, it.small(it.number(2))?)?;
        it.collect_and_read(object)
    };
    for lowering in both_lowerings() {
        let stores = |barrier| run(&collector().with_barrier(barrier), lowering, program, 0).map(|run| run.1.stores);
        assert_eq!(stores(WriteBarrier::Before("log_store".into()))?, [(0, 3), (3, 5)]);
        assert_eq!(stores(WriteBarrier::After("log_store".into()))?, [(3, 3), (5, 5)]);
    }
    Ok(())
}

#[test]
fn each_allocator_and_poll_is_used_as_described() -> Result {
    let plain = LowerGc::default().unoptimized();
    let heap = run(&collector().with_poll(flag_poll()), plain, list, INPUT)?.1;
    assert_eq!((heap.allocator_calls, heap.polls), (82, 20));
    assert!(heap.live.len() <= 4, "the list that has been summed is still alive");
    assert!(run(&collector().with_bump_pointer(BUMP_POINTER), plain, list, INPUT)?.1.allocator_calls < 20);
    let heap = run(&collector().with_size_classes("allocate_class", CLASSES), plain, array, INPUT)?.1;
    assert_eq!((heap.class_calls, heap.allocator_calls), (20, 21), "only the array has no constant size");
    Ok(())
}

#[test]
fn optimising_removes_the_objects_that_a_loop_carries() -> Result {
    let program: Program = |it| {
        let total = it.fold(it.boxed(it.number(0))?, |total, index| {
            Ok(it.boxed(it.builder.build_int_add(it.unbox(total.into_pointer_value())?, index, "")?)?.into())
        })?;
        it.unbox(total.into_pointer_value())
    };
    let (result, heap) = run(&collector(), LowerGc::default().checked(), program, INPUT)?;
    assert_eq!((result, heap.allocator_calls), (SUM, 0));
    Ok(())
}

#[test]
fn an_object_that_is_made_of_an_address_is_rooted() -> Result {
    check_everywhere(
        |it| {
            let bits = it.gc.bits_of(it.boxed(it.input())?)?;
            let object = it.gc.immediate(it.builder.build_and(bits, it.number(!7), "")?)?;
            it.collect()?;
            it.unbox(object)
        },
        INPUT,
    )
}

#[test]
fn taking_an_address_again_keeps_the_object_until_then() -> Result {
    check_everywhere(
        |it| {
            let object = it.escaped(it.boxed(it.input())?)?;
            let early = it.gc.bits_of(object)?;
            it.collect()?;
            let late = it.builder.build_int_to_ptr(it.gc.bits_of(object)?, it.gc.thread()?.get_type(), "")?;
            let word = it.builder.build_load(it.context.i64_type(), late, "")?.into_int_value();
            Ok(it.builder.build_or(word, it.builder.build_and(early, it.number(1), "")?, "")?)
        },
        2 * INPUT + 1,
    )
}

#[test]
fn references_that_are_copied_to_the_stack_are_rooted() -> Result {
    fn copy_and_read<'ctx>(it: &FrontEnd<'_, 'ctx>, words: u32) -> Result<IntValue<'ctx>> {
        let (tracked, word) = (it.gc.tracked_type(), it.context.i64_type());
        let pair = it.context.struct_type(&[tracked.into(), word.into()], false);
        let copy = it.builder.build_alloca(pair.array_type(2), "copy")?;
        let small = it.small(it.input())?;
        let source = it.escaped(it.object(&[it.boxed(it.input())?, small, it.boxed(it.input())?, small])?)?;
        it.builder.build_memcpy(copy, 8, it.gc.field_address(source, 0)?, 8, it.number(8 * u64::from(words)))?;
        it.collect()?;
        let target = it.object(&[small; 4])?;
        let back =
            it.builder.build_memcpy(it.gc.field_address(target, 0)?, 8, copy, 8, it.number(8 * u64::from(words)))?;
        it.gc.mark_no_barrier(back.as_instruction().expect("it is a call"));
        it.unbox(it.field(it.escaped(target)?, if words > 2 { 2 } else { 0 })?)
    }
    check_everywhere(|it| copy_and_read(it, 1), INPUT)?;
    check_everywhere(|it| copy_and_read(it, 4), INPUT)
}

#[test]
fn a_write_of_ones_own_can_have_the_barrier() -> Result {
    let program: Program = |it| {
        let parent = it.escaped(it.object(&[it.gc.tracked_type().const_null()])?)?;
        let child = it.boxed(it.input())?;
        it.builder.build_store(it.gc.field_address(parent, 0)?, child)?;
        it.gc.write_barrier(parent, 0, child)?;
        it.collect()?;
        it.unbox(it.field(parent, 0)?)
    };
    for lowering in both_lowerings() {
        assert_eq!(run(&generational(), lowering, program, INPUT)?.0, INPUT);
    }
    Ok(())
}

#[test]
fn a_size_that_would_wrap_round_reaches_the_allocator_as_too_large() -> Result {
    let program: Program = |it| {
        it.boxed(it.input())?;
        let size = it.builder.build_int_sub(it.number(0), it.input(), "")?;
        it.escaped(it.gc.allocate(size, 0)?)?;
        Ok(it.number(0))
    };
    let collector = Collector::new("refuse_huge", ThreadState::Argument).with_frame_chain_at(FRAME_CHAIN);
    for lowering in both_lowerings() {
        let heap = run(&collector.clone().with_bump_pointer(BUMP_POINTER).with_zeroed_cells(), lowering, program, 8)?.1;
        assert!(
            heap.largest_request >= 1 << 62 && heap.largest_request <= isize::MAX as usize,
            "{:#x}",
            heap.largest_request
        );
    }
    Ok(())
}
