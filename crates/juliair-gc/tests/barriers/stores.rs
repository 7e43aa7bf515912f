//! Each way to write references, under each barrier.

use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::values::PointerValue;
use juliair_gc::inkwell::{AtomicOrdering, IntPredicate};
use juliair_gc::{LowerGc, Runtime, WriteBarrier};

use crate::front_end::{FrontEnd, Program, Result, both_lowerings, build, call_main, load, lower, program, run};
use crate::heap::{REPRESENTATIONS, Thread, barriers, collector, empty_buffer};

/// Fields enough to be born old.
const LARGE: u64 = 12;

/// The program must give `expected`, and lose no object, whatever the barrier.
#[track_caller]
fn assert_right(program: impl Program + Copy, input: u64, expected: u64) -> Result {
    for barrier in barriers() {
        let (plain, [optimized, unoptimized]) = (collector(barrier.clone()), both_lowerings());
        let inline = plain.clone().with_bump_pointer(empty_buffer());
        let [_, tagged, nan_boxed] = REPRESENTATIONS;
        for (lowering, collector) in [
            (optimized, inline.clone()),
            (unoptimized, plain.clone()),
            (optimized, inline.with_moving_objects().with_representation(tagged)),
            (unoptimized, plain.with_moving_objects().with_representation(nan_boxed)),
        ] {
            let outcome = run(&collector, lowering, program, input)?;
            assert_eq!((outcome.result, outcome.heap.lost), (expected, 0), "{collector:?}, {lowering:?}");
        }
    }
    Ok(())
}

/// An old array of boxes with the numbers from 1 on.
fn numbered<'ctx>(f: &FrontEnd<'_, 'ctx>, length: u64) -> Result<PointerValue<'ctx>> {
    let array = f.array(length)?;
    (0..length).try_for_each(|index| {
        Ok::<_, Box<dyn std::error::Error>>(f.gc.store(array, 8 * index, f.boxed(f.number(index + 1))?)?)
    })?;
    f.collect(array)
}

/// Puts a young box in an old array with `replace`, which returns the old box. Only a barrier saves the first from a
/// generational collector, and the second from a snapshot one. It gives 2173.
fn replacing(
    replace: impl for<'ctx> Fn(&FrontEnd<'_, 'ctx>, PointerValue<'ctx>, PointerValue<'ctx>) -> Result<PointerValue<'ctx>>
    + Copy,
) -> impl Program + Copy {
    program(move |f| {
        let array = numbered(f, 3)?;
        let old = replace(f, array, f.boxed(f.input())?)?;
        f.collect(f.null())?;
        let thousands = f.builder.build_int_mul(f.unbox(old)?, f.number(1000), "")?;
        Ok(f.builder.build_int_add(thousands, f.digits(array, 3)?, "")?)
    })
}

#[test]
fn a_store_is_seen_and_one_without_its_barrier_loses_an_object() -> Result {
    let with = replacing(|f, array, young| {
        let old = f.field(array, 1)?;
        f.gc.store(array, 8, young)?;
        Ok(old)
    });
    assert_right(with, 7, 2173)?;
    let without = replacing(|f, array, young| {
        let old = f.field(array, 1)?;
        f.gc.store_without_barrier(array, 8, young)?;
        Ok(old)
    });
    for barrier in barriers() {
        let outcome = run(&collector(barrier.clone()), LowerGc::default().unoptimized(), without, 7)?;
        assert!(outcome.heap.lost > 0 && outcome.result != 2173, "{barrier:?}");
    }
    Ok(())
}

#[test]
fn exchanges_are_seen() -> Result {
    assert_right(
        replacing(|f, array, young| Ok(f.gc.exchange(array, 8, young, AtomicOrdering::AcquireRelease)?)),
        7,
        2173,
    )?;
    let compared = replacing(|f, array, young| {
        // The first fails, and finds what the second expects.
        let (found, _) = f.gc.compare_exchange(array, 8, f.null(), young, AtomicOrdering::Release)?;
        let (old, is_replaced) =
            f.gc.compare_exchange(array, 8, found, young, AtomicOrdering::SequentiallyConsistent)?;
        Ok(f.builder.build_select(is_replaced, old, f.field(array, 0)?, "")?.into_pointer_value())
    });
    assert_right(compared, 7, 2173)
}

#[test]
fn a_fill_is_seen_and_so_is_what_null_overwrites() -> Result {
    let filled = program(|f| {
        let array = numbered(f, 9)?;
        let young = f.boxed(f.number(0))?;
        let last = f.field(array, 6)?;
        f.gc.fill_references(array, 8, young, f.input())?;
        f.collect(f.null())?;
        let digits = f.builder.build_int_mul(f.digits(array, 9)?, f.number(10), "")?;
        Ok(f.builder.build_int_add(digits, f.unbox(last)?, "")?)
    });
    assert_right(filled, 6, 1_000_000_897)?;
    assert_right(filled, 0, 1_234_567_897)?;
    let cleared = program(|f| {
        let array = numbered(f, 3)?;
        let (second, third) = (f.field(array, 1)?, f.field(array, 2)?);
        f.gc.fill_references(array, 0, f.null(), 2)?;
        f.gc.store(array, 16, f.small(f.input())?)?;
        f.collect(f.null())?;
        f.collect(array)?;
        Ok(f.builder.build_int_mul(f.unbox(second)?, f.unbox(third)?, "")?)
    });
    assert_right(cleared, 1, 6)
}

#[test]
fn a_copy_is_seen_in_its_first_and_last_card() -> Result {
    for place in [0, 4] {
        let copied = program(move |f| {
            let (target, source) = (numbered(f, 7)?, numbered(f, 5)?);
            // Between two safepoints, the box passes from the source to the target.
            let young = f.boxed(f.number(9))?;
            let overwritten = f.field(target, place + 1)?;
            f.gc.store_without_barrier(source, 8 * place, young)?;
            f.gc.copy_references(target, 8, source, 0, f.input())?;
            f.collect(f.null())?;
            let digits = f.builder.build_int_mul(f.digits(target, 7)?, f.number(10), "")?;
            Ok(f.builder.build_int_add(digits, f.unbox(overwritten)?, "")?)
        });
        assert_right(copied, 5, if place == 0 { 19_234_572 } else { 11_234_976 })?;
    }
    Ok(())
}

#[test]
fn runs_that_overlap_are_copied_in_either_direction() -> Result {
    for (to, from, expected) in [(8, 0, 112_346), (0, 8, 234_556)] {
        let shifted = program(move |f| {
            let array = numbered(f, 6)?;
            f.gc.copy_references(array, to, array, from, f.input())?;
            f.collect(f.null())?;
            f.digits(array, 6)
        });
        assert_right(shifted, 4, expected)?;
    }
    Ok(())
}

/// Allocates a box and then an array, which it fills with the box by a store and a fill.
fn initialising(length: u64) -> impl Program + Copy {
    program(move |f| {
        let young = f.boxed(f.input())?;
        let array = f.array(length)?;
        f.gc.store(array, 0, young)?;
        f.gc.fill_references(array, 8, young, 1)?;
        f.digits(f.collect(array)?, 2)
    })
}

#[test]
fn only_an_object_that_is_surely_young_is_filled_without_barriers() -> Result {
    assert_right(initialising(2), 7, 77)?;
    assert_right(initialising(LARGE), 7, 77)?;
    for barrier in barriers() {
        let dropped = |length| {
            let outcome = run(&collector(barrier.clone()), LowerGc::default().unoptimized(), initialising(length), 7);
            outcome.map(|outcome| outcome.counter("barriers dropped"))
        };
        // The box's own store is one of them. Seven fields and the header make the largest young cell.
        let expected = match barrier {
            WriteBarrier::Before(_) | WriteBarrier::After(_) => [0, 0],
            WriteBarrier::Generational(_) | WriteBarrier::Snapshot { .. } => [3, 3],
            _ => [3, 1],
        };
        assert_eq!([dropped(7)?, dropped(8)?], expected, "{barrier:?}");
    }
    Ok(())
}

#[test]
fn an_allocation_is_sunk_only_if_it_is_born_young() -> Result {
    let escapes_rarely = |length| {
        program(move |f| {
            let array = f.array(length)?;
            f.gc.store(array, 0, f.input())?;
            let [rare, after] = ["rare", "after"].map(|name| f.context.append_basic_block(f.main, name));
            let is_rare = f.builder.build_int_compare(IntPredicate::EQ, f.input(), f.number(1), "")?;
            f.builder.build_conditional_branch(is_rare, rare, after)?;
            f.builder.position_at_end(rare);
            f.builder.build_return(Some(&f.gc.load(f.context.i64_type(), f.collect(array)?, 0)?))?;
            f.builder.position_at_end(after);
            Ok(f.number(0))
        })
    };
    assert_right(escapes_rarely(2), 1, 1)?;
    for barrier in barriers().into_iter().filter(|barrier| !barrier.sees_every_store()) {
        let sunk = |length| {
            run(&collector(barrier.clone()), LowerGc::default(), escapes_rarely(length), 0)
                .map(|it| it.heap.allocations == 0)
        };
        assert_eq!([sunk(2)?, sunk(LARGE)?], [true, barrier.largest_young_cell().is_none()], "{barrier:?}");
    }
    Ok(())
}

#[test]
fn a_barrier_stays_in_a_loop_that_collects() -> Result {
    let rotated = program(|f| {
        let array = numbered(f, 3)?;
        f.repeat(f.input(), |index| {
            let young = f.boxed(index)?;
            let moved = f.field(array, 1)?;
            f.gc.store(array, 8, young)?;
            f.collect(f.null())?;
            Ok(f.gc.store(array, 0, moved)?)
        })?;
        f.digits(f.collect(array)?, 3)
    });
    assert_right(rotated, 8, 673)
}

#[test]
fn the_fast_paths_call_nothing() -> Result {
    let stores = program(|f| {
        let array = numbered(f, 3)?;
        let old = f.field(array, 0)?;
        f.repeat(f.input(), |_| Ok(f.gc.store(array, 8, old)?))?;
        f.gc.copy_references(array, 16, array, 8, 1)?;
        f.digits(array, 3)
    });
    for barrier in barriers().into_iter().filter(|barrier| !barrier.sees_every_store()) {
        let (context, runtime) = (Context::create(), Runtime::custom(collector(barrier.clone()))?);
        let module = build(&context, &runtime, stores)?;
        lower(&runtime, LowerGc::default().unoptimized(), &module)?;
        let thread = Thread::new(runtime.collector().unwrap());
        thread.heap.borrow_mut().is_idle = true;
        assert_eq!(call_main(&load(&module, &thread)?, &thread, 100)?, 111);
        // Three stores of young boxes, and one more time that the parent is logged.
        let expected = match barrier {
            WriteBarrier::LogBit { .. } | WriteBarrier::Generational(_) => 4,
            WriteBarrier::AddressRange { .. } => 3,
            _ => 0,
        };
        assert_eq!(thread.heap.borrow().barrier_calls, expected, "{barrier:?}");
    }
    Ok(())
}
