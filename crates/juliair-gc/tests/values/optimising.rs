//! What the passes gain from knowing the operations on words.

use juliair_gc::inkwell::context::Context;
use juliair_gc::{Collector, LowerGc, WriteBarrier};
use test_support::IrText;

use crate::lisp::*;

fn main_of(collector: &Collector, lowering: LowerGc, program: Program) -> Result<String> {
    Ok(lower(&Context::create(), collector, lowering, program)?.to_string().function("main").to_owned())
}

/// `(let ((p (cons a b))) (+ (car p) (cdr p)))`, where `car` and `cdr` test for a pair, and `+` for two fixnums.
#[test]
fn the_sum_of_a_new_pair_allocates_nothing() -> Result {
    let program: Program = |it| {
        let (a, b) = (it.opaque(it.fixnum(it.input)?)?, it.opaque(it.fixnum(it.number(2))?)?);
        let p = it.cons(a, b)?;
        it.value(it.add(it.car(p)?, it.cdr(p)?)?)
    };
    for collector in collectors() {
        let lowering = LowerGc::default().checked();
        let main = main_of(&collector, lowering, program)?;
        assert!(!main.contains("@allocate") && main.contains("@type_error"), "{collector:?}\n{main}");
        let (sum, heap) = &run(&collector, lowering, program, &[40])?[0];
        assert_eq!((*sum, heap.allocations), (42, 0), "{collector:?}");
    }
    Ok(())
}

fn check_allocations(program: Program, input: u64, expected: (u64, usize)) -> Result {
    for words in REPRESENTATIONS {
        let (result, heap) =
            &run(&collector(words, generational()), LowerGc::default().checked(), program, &[input])?[0];
        assert_eq!((*result, heap.allocations), expected, "{words:?}");
    }
    Ok(())
}

#[test]
fn nor_does_a_pair_in_a_pair() -> Result {
    let program: Program = |it| {
        let outer = it.cons(it.nil(), it.cons(it.opaque(it.fixnum(it.input)?)?, it.nil())?)?;
        it.gc.safepoint()?;
        it.value(it.car(it.cdr(outer)?)?)
    };
    check_allocations(program, 5, (5, 0))
}

#[test]
fn nor_a_pair_that_a_loop_carries() -> Result {
    let program: Program = |it| {
        let start = it.cons(it.fixnum(it.number(0))?, it.fixnum(it.number(1))?)?;
        let end = it.fold(start, |pair, _| it.cons(it.cdr(pair)?, it.add(it.car(pair)?, it.cdr(pair)?)?))?;
        it.value(it.car(end)?)
    };
    check_allocations(program, 10, (55, 0))
}

#[test]
fn a_comparison_with_any_word_is_no_escape() -> Result {
    let program: Program = |it| {
        let (pair, other) = (it.cons(it.fixnum(it.input)?, it.nil())?, it.opaque(it.nil())?);
        it.require(it.builder.build_not(it.gc.same_word(pair, other)?, "")?, other)?;
        it.value(it.car(pair)?)
    };
    check_allocations(program, 5, (5, 0))
}

#[test]
fn a_choice_of_two_types_is_tested_without_an_object() -> Result {
    let program: Program = |it| {
        let fields = [it.nil(); 2];
        Ok(it.gc.word_tag(it.by_parity(it.object(Type::Pair, &fields)?, it.object(Type::Vector, &fields)?)?)?)
    };
    for (words, tags) in [(TAGGED, [1, 3]), (NAN_BOXED, [2, 7])] {
        let results = run(&collector(words, WriteBarrier::None), LowerGc::default().checked(), program, &[1, 2])?;
        let results: Vec<_> = results.iter().map(|(tag, heap)| (*tag, heap.allocations)).collect();
        assert_eq!(results, tags.map(|tag| (tag, 0)));
    }
    Ok(())
}

#[test]
fn a_known_immediate_gets_no_slot() -> Result {
    fn counter<'ctx>(it: &Lisp<'_, 'ctx>, start: Word<'ctx>) -> Result<Word<'ctx>> {
        it.fold(start, |count, index| {
            it.gc.safepoint()?;
            it.opaque(count)?;
            it.fixnum(index)
        })
    }
    let known: Program = |it| it.value(counter(it, it.fixnum(it.input)?)?);
    let unknown: Program = |it| it.value(counter(it, it.opaque(it.nil())?)?);
    for (&words, lowering) in REPRESENTATIONS[1..].iter().flat_map(|it| both_lowerings().map(|lowering| (it, lowering)))
    {
        let has_frame =
            |program| Ok(main_of(&collector(words, WriteBarrier::None), lowering, program)?.contains("alloca"));
        assert_eq!([known, unknown].map(has_frame).map(Result::unwrap), [false, true], "{words:?}, {lowering:?}");
    }
    Ok(())
}

#[test]
fn a_known_immediate_gets_no_barrier() -> Result {
    let known: Program = |it| {
        let either = it.by_parity(it.fixnum(it.input)?, it.fixnum(it.number(1))?)?;
        it.gc.store(it.opaque(it.nil())?, 0, either)?;
        Ok(it.input)
    };
    let unknown: Program = |it| {
        let either = it.by_parity(it.fixnum(it.input)?, it.opaque(it.nil())?)?;
        it.gc.store(it.opaque(it.nil())?, 0, either)?;
        Ok(it.input)
    };
    for (&words, lowering) in REPRESENTATIONS[1..].iter().flat_map(|it| both_lowerings().map(|lowering| (it, lowering)))
    {
        let has_barrier =
            |program| Ok(main_of(&collector(words, generational()), lowering, program)?.contains("@remember"));
        assert_eq!([known, unknown].map(has_barrier).map(Result::unwrap), [false, true], "{words:?}, {lowering:?}");
    }
    Ok(())
}
