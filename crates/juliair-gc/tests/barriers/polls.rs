//! Placed polls. The thread is always asked to stop, so each that runs is counted, and collects.

use juliair_gc::inkwell::context::Context;
use juliair_gc::{LowerGc, Runtime, WriteBarrier, parse_module};

use crate::front_end::{Outcome, Program, Result, both_lowerings, program, run, run_module};
use crate::heap::{REPRESENTATIONS, TAG_SHIFT, barriers, collector};

/// What the program does with polls, optimised and not. It must lose no object.
#[track_caller]
fn outcomes(barrier: &WriteBarrier, program: impl Program + Copy, input: u64) -> Result<Vec<Outcome>> {
    let run = |lowering: LowerGc| run(&collector(barrier.clone()), lowering.with_polls(), program, input);
    let outcomes = both_lowerings().into_iter().map(run).collect::<Result<Vec<_>>>()?;
    assert!(outcomes.iter().all(|outcome| outcome.heap.lost == 0), "{barrier:?}");
    Ok(outcomes)
}

fn polls(program: impl Program + Copy, input: u64) -> Result<Vec<usize>> {
    Ok(outcomes(&barriers()[0], program, input)?.iter().map(|outcome| outcome.heap.polls).collect())
}

/// An unrolled loop polls once in up to eight turns.
fn is_spread(polls: usize, turns: usize) -> bool {
    (turns / 8..=turns).contains(&polls)
}

#[test]
fn a_loop_polls_on_each_turn_or_every_few_and_keeps_its_objects() -> Result {
    let swapping = program(|f| {
        let array = f.array(2)?;
        (0..2).try_for_each(|index| {
            f.boxed(f.number(index + 1)).and_then(|it| Ok(f.gc.store(array, 8 * index, it)?))
        })?;
        let (array, kept) = (f.collect(array)?, f.collect(f.boxed(f.number(100))?)?);
        f.repeat(f.input(), |_| {
            let (first, second) = (f.field(array, 0)?, f.field(array, 1)?);
            f.gc.store(array, 0, second)?;
            Ok(f.gc.store(array, 8, first)?)
        })?;
        Ok(f.builder.build_int_add(f.digits(array, 2)?, f.unbox(kept)?, "")?)
    });
    for barrier in barriers().into_iter().chain([WriteBarrier::None]) {
        let [optimized, plain] = &outcomes(&barrier, swapping, 25)?[..] else { unreachable!() };
        assert_eq!((optimized.result, plain.result, plain.heap.polls), (121, 121, 25), "{barrier:?}");
        assert!(is_spread(optimized.heap.polls, 25), "{barrier:?}");
    }
    for (lowering, words) in both_lowerings().into_iter().flat_map(|it| REPRESENTATIONS.map(|words| (it, words))) {
        let moving = collector(barriers().remove(0)).with_moving_objects().with_representation(words);
        let outcome = run(&moving, lowering.with_polls(), swapping, 25)?;
        assert_eq!((outcome.result, outcome.heap.lost), (121, 0));
        assert!(is_spread(outcome.heap.polls, 25));
    }
    assert_eq!(run(&collector(WriteBarrier::None), LowerGc::default(), swapping, 25)?.heap.polls, 0);
    Ok(())
}

#[test]
fn an_allocation_stands_for_the_poll_only_while_it_stays() -> Result {
    let allocating = |escapes: bool| {
        program(move |f| {
            f.repeat(f.input(), |index| {
                let object = f.boxed(index)?;
                if escapes { f.collect(object).map(drop) } else { f.unbox(object).map(drop) }
            })?;
            Ok(f.number(0))
        })
    };
    assert_eq!(polls(allocating(true), 20)?, [0, 0]);
    assert!(matches!(polls(allocating(false), 20)?[..], [optimized, 0] if is_spread(optimized, 20)));
    Ok(())
}

#[test]
fn a_short_inner_loop_leaves_polling_to_the_outer_one() -> Result {
    let nested = |turns| {
        program(move |f| {
            let array = f.collect(f.array(1)?)?;
            f.repeat(f.input(), |_| f.repeat(f.number(turns), |index| Ok(f.gc.store(array, 0, f.small(index)?)?)))?;
            f.unbox(array)
        })
    };
    assert_eq!(polls(nested(1000), 3)?, [3, 3]);
    assert!(matches!(polls(nested(1100), 1)?[..], [optimized, 1101] if is_spread(optimized, 1101)));
    Ok(())
}

#[test]
fn mutual_tail_calls_poll_once_each_round() -> Result {
    let function = |name: &str, next: &str| {
        format!(
            r#"define i64 @{name}(ptr "gc-thread" %thread, i64 %count) noinline {{
                %is_done = icmp eq i64 %count, 0
                br i1 %is_done, label %done, label %more
            done:
                ret i64 42
            more:
                %fewer = sub i64 %count, 1
                %result = musttail call i64 @{next}(ptr %thread, i64 %fewer)
                ret i64 %result
            }}
            "#
        )
    };
    let text = [function("main", "second"), function("second", "third"), function("third", "main")].concat();
    for lowering in both_lowerings() {
        let (context, runtime) = (Context::create(), Runtime::custom(collector(WriteBarrier::None))?);
        let outcome = run_module(&runtime, lowering.with_polls(), &parse_module(&context, &text, "test")?, 300)?;
        assert_eq!((outcome.result, outcome.heap.polls), (42, 100));
    }
    Ok(())
}

/// The program's one loop must get no poll. With one of its own there, it must go wrong, or be refused.
#[track_caller]
fn assert_withheld<P: Program + Copy>(barrier: &WriteBarrier, program: impl Fn(bool) -> P, expected: u64) -> Result {
    for outcome in outcomes(barrier, program(false), 3)? {
        assert_eq!((outcome.result, outcome.heap.polls, outcome.counter("polls withheld")), (expected, 0, 1));
    }
    match run(&collector(barrier.clone()), LowerGc::default().unoptimized(), program(true), 3) {
        Ok(outcome) => assert!(outcome.result != expected || outcome.heap.lost > 0, "{barrier:?}"),
        Err(error) => assert!(error.to_string().contains("barrier") || error.to_string().contains("raw address")),
    }
    Ok(())
}

#[test]
fn no_poll_parts_stores_from_their_barrier() -> Result {
    let one_barrier_after_all = |polls| {
        program(move |f| {
            let array = f.collect(f.array(3)?)?;
            let young = f.boxed(f.number(7))?;
            f.repeat(f.input(), |index| {
                f.builder.build_store(f.gc.field_address(array, f.offset(index)?)?, young)?;
                if polls { Ok(f.gc.safepoint()?) } else { Ok(()) }
            })?;
            f.gc.write_barrier(array, 0, young)?;
            f.digits(f.collect(array)?, 3)
        })
    };
    let for_whole_parents = barriers().into_iter().filter(|barrier| !barrier.needs_slot());
    for_whole_parents.into_iter().try_for_each(|barrier| assert_withheld(&barrier, one_barrier_after_all, 777))
}

#[test]
fn no_poll_ages_an_object_that_is_yet_to_be_filled() -> Result {
    let filled_late = |polls| {
        program(move |f| {
            let child = f.boxed(f.number(1))?;
            let array = f.array(1)?;
            f.repeat(f.input(), |_| if polls { Ok(f.gc.safepoint()?) } else { Ok(()) })?;
            f.builder.build_store(f.gc.field_address(array, 0)?, child)?;
            f.digits(f.collect(array)?, 1)
        })
    };
    assert_withheld(&barriers()[0], filled_late, 1)
}

#[test]
fn no_poll_shows_the_collector_an_object_without_its_layout() -> Result {
    // Its length is in its tag, which is written when the loop has filled it.
    let length_comes_last = |polls| {
        program(move |f| {
            let child = f.collect(f.boxed(f.number(7))?)?;
            let holder = f.array(1)?;
            f.gc.store(holder, 0, child)?;
            let holder = f.collect(holder)?;
            let array = f.gc.allocate(24, 0)?;
            f.gc.copy_references(array, 0, holder, 0, 1)?;
            f.repeat(f.input(), |_| if polls { Ok(f.gc.safepoint()?) } else { Ok(()) })?;
            f.gc.store(array, -8_i64 as u64, f.number(1 << TAG_SHIFT))?;
            f.digits(f.collect(array)?, 1)
        })
    };
    assert_withheld(&WriteBarrier::None, length_comes_last, 7)
}

#[test]
fn a_raw_address_keeps_polls_out_unless_its_object_is_preserved() -> Result {
    let reading = |is_preserved: bool, polls: bool| {
        program(move |f| {
            let object = f.collect(f.boxed(f.number(7))?)?;
            let region = is_preserved.then(|| f.gc.preserve(&[object])).transpose()?;
            // Unoptimised code keeps it in a variable.
            let raw = f.gc.raw_address(object)?;
            let variable = f.builder.build_alloca(raw.get_type(), "")?;
            f.builder.build_store(variable, raw)?;
            f.repeat(f.input(), |_| if polls { Ok(f.gc.safepoint()?) } else { Ok(()) })?;
            let raw = f.builder.build_load(raw.get_type(), variable, "")?.into_pointer_value();
            let bits = f.builder.build_load(f.context.i64_type(), raw, "")?.into_int_value();
            region.map(|region| f.gc.release(region)).transpose()?;
            Ok(bits)
        })
    };
    assert_withheld(&WriteBarrier::None, |polls| reading(false, polls), 15)?;
    for outcome in outcomes(&WriteBarrier::None, reading(true, false), 3)? {
        assert_eq!((outcome.result, outcome.heap.polls), (15, 3));
    }
    let never_pins = collector(WriteBarrier::None).with_moving_objects();
    let outcome = run(&never_pins, both_lowerings()[1].with_polls(), reading(true, false), 3)?;
    assert_eq!((outcome.result, outcome.heap.polls, outcome.counter("polls withheld")), (15, 0, 1));
    Ok(())
}

#[test]
fn a_function_can_opt_out() -> Result {
    let exempt = program(|f| {
        f.gc.mark_no_polls(f.main);
        f.repeat(f.input(), |_| f.collect(f.null()).map(drop))?;
        Ok(f.number(0))
    });
    assert_eq!(polls(exempt, 5)?, [0, 0]);
    Ok(())
}
