//! Programs give the right result under every representation, collecting whenever they allow it.

use std::ptr;

use juliair_gc::inkwell::module::Linkage;
use juliair_gc::inkwell::values::IntValue;
use juliair_gc::{LowerGc, Representation, WriteBarrier};

use crate::heap::COUNT_SHIFT;
use crate::lisp::*;

const INPUT: u64 = 12;
const SUM: u64 = INPUT * (INPUT - 1) / 2;

fn check_everywhere(program: Program, expected: u64) -> Result {
    for (collector, lowering) in collectors().flat_map(|it| both_lowerings().map(|lowering| (it.clone(), lowering))) {
        assert_eq!(run(&collector, lowering, program, &[INPUT])?[0].0, expected, "{collector:?}, {lowering:?}");
    }
    Ok(())
}

/// Holds `program` to `expected` for each of `inputs`, under each of `representations`.
fn check_inputs(
    representations: &[Representation],
    program: Program,
    inputs: &[u64],
    expected: impl Fn(Representation, u64) -> u64,
) -> Result {
    for (words, lowering) in representations.iter().flat_map(|&it| both_lowerings().map(|lowering| (it, lowering))) {
        let pinning = collector(words, WriteBarrier::None);
        for collector in [pinning.clone(), pinning.with_moving_objects()] {
            for (&input, (result, _)) in inputs.iter().zip(run(&collector, lowering, program, inputs)?) {
                assert_eq!(result, expected(words, input), "{input:#x} with {collector:?}, {lowering:?}");
            }
        }
    }
    Ok(())
}

/// Builds a list of vectors that each hold a number, then sums it.
fn list<'ctx>(it: &Lisp<'_, 'ctx>) -> Result<IntValue<'ctx>> {
    let list = it.fold(it.nil(), |rest, index| it.cons(it.object(Type::Vector, &[it.fixnum(index)?])?, rest))?;
    let end = it.fold(it.cons(it.fixnum(it.number(0))?, list)?, |state, _| {
        let (total, rest) = (it.car(state)?, it.cdr(state)?);
        let head = it.car(rest)?;
        it.gc.safepoint()?;
        it.cons(it.add(total, it.field(Type::Vector, head, it.number(0))?)?, it.cdr(rest)?)
    })?;
    it.value(it.car(end)?)
}

#[test]
fn a_list_of_two_types_survives() -> Result {
    check_everywhere(list, SUM)
}

#[test]
fn the_objects_that_move_keep_their_tags() -> Result {
    for words in [TAGGED, NAN_BOXED] {
        let (sum, heap) =
            &run(&collector(words, WriteBarrier::None).with_moving_objects(), LowerGc::default(), list, &[INPUT])?[0];
        assert!(*sum == SUM && heap.moves > 100, "{sum} after {} moves", heap.moves);
    }
    Ok(())
}

#[test]
fn an_old_vector_takes_young_objects_and_immediates() -> Result {
    check_everywhere(
        |it| {
            let scaled = |number, bits| it.builder.build_left_shift(number, it.number(bits), "");
            let tag = it.builder.build_or(scaled(it.input, COUNT_SHIFT)?, it.number(Type::Vector as u64), "")?;
            let vector = it.gc.allocate_as(it.word_tag(Type::Vector), scaled(it.input, 3)?, tag)?;
            it.fold(vector, |vector, index| {
                it.gc.store(vector, scaled(index, 3)?, it.opaque(it.fixnum(index)?)?)?;
                it.gc.store(vector, scaled(index, 3)?, it.cons(it.field(Type::Vector, vector, index)?, it.nil())?)?;
                Ok(vector)
            })?;
            it.gc.safepoint()?;
            let zero = it.fixnum(it.number(0))?;
            it.value(it.fold(zero, |total, index| it.add(total, it.car(it.field(Type::Vector, vector, index)?)?))?)
        },
        SUM,
    )
}

#[test]
fn a_pointer_into_either_of_two_objects_keeps_its_word() -> Result {
    let program: Program = |it| {
        let pair = it.opaque(it.cons(it.nil(), it.fixnum(it.number(1))?)?)?;
        let vector = it.opaque(it.object(Type::Vector, &[it.fixnum(it.number(2))?])?)?;
        let address = it.by_parity(it.gc.field_address(pair, 8)?, it.gc.field_address(vector, 0)?)?;
        it.gc.safepoint()?;
        it.value(it.builder.build_load(it.gc.tracked_type(), address, "")?.into_pointer_value())
    };
    check_inputs(&REPRESENTATIONS, program, &[1, 2], |_, input| input)
}

/// Unless roots are reloaded, an immutable field has no slot of its own and must not move.
#[test]
fn words_in_variables_copies_and_immutable_fields_survive() -> Result {
    let program: Program = |it| {
        let word = it.gc.tracked_type();
        let both = it.context.struct_type(&[word.into(); 2], false);
        let variable = it.builder.build_alloca(both, "variable")?;
        let inner = it.cons(it.object(Type::Vector, &[it.fixnum(it.input)?])?, it.nil())?;
        let outer = it.opaque(it.cons(inner, it.fixnum(it.number(3))?)?)?;
        it.builder.build_memcpy(variable, 8, it.gc.field_address(outer, 0)?, 8, it.number(16))?;
        it.gc.safepoint()?;
        let copy = it.builder.build_load(both, variable, "")?.into_struct_value();
        let [inner, three] = [0, 1].map(|index| it.builder.build_extract_value(copy, index, "").unwrap());
        let vector = it.gc.load_immutable(word, inner.into_pointer_value(), 0)?.into_pointer_value();
        it.gc.safepoint()?;
        it.value(it.add(it.field(Type::Vector, vector, it.number(0))?, three.into_pointer_value())?)
    };
    for collector in collectors().filter(|collector| collector.barrier().tests_ages() || collector.moves_objects()) {
        for lowering in both_lowerings() {
            assert_eq!(run(&collector, lowering, program, &[INPUT])?[0].0, INPUT + 3, "{collector:?}, {lowering:?}");
        }
    }
    Ok(())
}

#[test]
fn a_raw_address_has_no_tag_and_the_bits_have() -> Result {
    let program: Program = |it| {
        let vector = it.opaque(it.object(Type::Vector, &[it.fixnum(it.input)?])?)?;
        let again = it.gc.immediate(it.gc.bits_of(vector)?)?;
        it.gc.safepoint()?;
        it.require(it.gc.is_object(again)?, again)?;
        let address = it.builder.build_ptr_to_int(it.gc.raw_address(again)?, it.gc.word_type(), "")?;
        let tag = it.builder.build_int_sub(it.gc.bits_of(again)?, address, "")?;
        Ok(it.builder.build_int_add(tag, it.value(it.field(Type::Vector, again, it.number(0))?)?, "")?)
    };
    check_inputs(&REPRESENTATIONS, program, &[INPUT], |words, input| {
        words.tag_pattern(words.object_tags().iter().last().unwrap()) + input
    })
}

#[test]
fn an_object_made_of_an_address_with_its_low_bit_set_is_no_immediate() -> Result {
    let program: Program = |it| {
        let address = it.gc.raw_address(it.cons(it.fixnum(it.input)?, it.nil())?)?;
        let address = it.builder.build_ptr_to_int(address, it.gc.word_type(), "")?;
        let pair = it.gc.immediate(it.builder.build_or(address, it.number(1), "")?)?;
        it.gc.safepoint()?;
        it.value(it.car(pair)?)
    };
    check_inputs(&[TAGGED], program, &[INPUT], |_, input| input)
}

/// LLVM would fold the cast of such a word, and read the constant at the wrong offset.
#[test]
fn a_constant_word_is_decoded_too() -> Result {
    let program: Program = |it| {
        let tag = it.words.integer_tag().unwrap();
        let [car, cdr] = [3, 4].map(|number| it.number(it.words.immediate_bits(number, tag)));
        let cell = it.gc.word_type().const_array(&[it.number(0), it.number(Type::Pair as u64), car, cdr]);
        let global = it.module.add_global(cell.get_type(), None, "pair");
        global.set_initializer(&cell);
        global.set_constant(true);
        global.set_linkage(Linkage::Internal);
        global.set_alignment(16);
        let offset = it.number(16 + it.words.tag_pattern(it.word_tag(Type::Pair)));
        let pair = it.gc.immediate(global.as_pointer_value().const_to_int(it.gc.word_type()).const_add(offset))?;
        it.value(it.add(it.car(pair)?, it.gc.load(it.gc.tracked_type(), pair, 8)?.into_pointer_value())?)
    };
    check_inputs(&REPRESENTATIONS[1..], program, &[0], |_, _| 7)
}

#[test]
fn objects_of_two_tags_that_merge_and_escape_are_built_with_the_right_one() -> Result {
    let program: Program = |it| {
        let fields = [it.fixnum(it.input)?, it.nil()];
        let either = it.opaque(it.by_parity(it.object(Type::Pair, &fields)?, it.object(Type::Vector, &fields)?)?)?;
        it.gc.safepoint()?;
        let number = it.value(it.gc.load(it.gc.tracked_type(), either, 0)?.into_pointer_value())?;
        let tag = it.builder.build_int_mul(it.gc.word_tag(either)?, it.number(100), "")?;
        Ok(it.builder.build_int_add(tag, number, "")?)
    };
    check_inputs(&REPRESENTATIONS[1..], program, &[1, 2], |words, input| {
        let mut tags = words.object_tags().iter();
        100 * u64::from(if input == 1 { tags.next() } else { tags.last() }.unwrap()) + input
    })
}

/// Words of every tag, with payloads that are small, large, negative and zero.
fn samples() -> Vec<u64> {
    let tops = [0, 0x3ff0, 0x7ff8, 0xfff0].into_iter().chain(0xfff7..=0xffff).map(|top| top << 48);
    tops.flat_map(|top| (0..=16).chain([0x7fff_ffff_fff0, 0xffff_ffff_ffff]).map(move |low| top | low)).collect()
}

#[test]
fn compiled_code_and_the_runtime_agree_on_every_word() -> Result {
    let (samples, with_tags) = (samples(), &REPRESENTATIONS[1..]);
    let word = |bits: u64| ptr::without_provenance_mut(bits as usize);
    let is_object: Program = |it| it.flags(&[it.gc.is_object(it.gc.immediate(it.input)?)?]);
    check_inputs(&REPRESENTATIONS, is_object, &samples, |words, bits| words.is_object_in(bits, 8).into())?;
    let tag: Program = |it| Ok(it.gc.word_tag(it.gc.immediate(it.input)?)?);
    check_inputs(with_tags, tag, &samples, |words, bits| words.word_tag(word(bits)).into())?;
    let boxed: Program = |it| Ok(it.gc.bits_of(it.gc.box_integer(it.input)?)?);
    let integer = |words: Representation, number| words.box_immediate(number as isize, words.integer_tag().unwrap());
    check_inputs(with_tags, boxed, &samples, |words, number| integer(words, number).addr() as u64)?;
    let round_trip: Program = |it| Ok(it.gc.unbox(it.gc.box_integer(it.input)?)?);
    check_inputs(with_tags, round_trip, &samples, |words, number| words.unbox_immediate(integer(words, number)) as u64)
}

#[test]
fn no_float_is_taken_for_an_object() -> Result {
    let program: Program = |it| {
        let number = it.builder.build_bit_cast(it.input, it.context.f64_type(), "")?.into_float_value();
        let pair = it.opaque(it.cons(it.gc.box_float(number)?, it.nil())?)?;
        it.gc.safepoint()?;
        let float = it.car(pair)?;
        it.require(it.gc.is_float(float)?, float)?;
        Ok(it.builder.build_bit_cast(it.gc.unbox_float(float)?, it.gc.word_type(), "")?.into_int_value())
    };
    check_inputs(&[NAN_BOXED], program, &samples(), |words, bits| {
        words.box_float(f64::from_bits(bits)).unwrap().addr() as u64
    })
}

#[test]
fn only_a_word_is_the_same_as_itself() -> Result {
    let program: Program = |it| {
        let (number, local) = (it.fixnum(it.input)?, it.cons(it.nil(), it.nil())?);
        let (pair, twin) = (it.cons(number, number)?, it.cons(number, number)?);
        let [same_pair, same_number] = [it.opaque(pair)?, it.opaque(number)?];
        let either = it.by_parity(twin, number)?;
        let pairs = [(pair, same_pair), (number, same_number), (local, local), (either, twin)];
        let others = [(twin, same_pair), (pair, number), (local, same_pair), (local, it.nil())];
        let verdicts = pairs.into_iter().chain(others).map(|(left, right)| it.gc.same_word(left, right));
        it.flags(&verdicts.collect::<std::result::Result<Vec<_>, _>>()?)
    };
    check_inputs(&REPRESENTATIONS, program, &[1, 2], |_, input| if input == 1 { 0b1111 } else { 0b0111 })
}

#[test]
fn a_barrier_that_sees_every_store_gets_whole_words() -> Result {
    let program: Program = |it| {
        it.opaque(it.cons(it.fixnum(it.input)?, it.object(Type::Vector, &[])?)?)?;
        Ok(it.input)
    };
    for (words, lowering) in [TAGGED, NAN_BOXED].into_iter().zip(both_lowerings()) {
        let (_, heap) = &run(&collector(words, WriteBarrier::Before("log_store".into())), lowering, program, &[5])?[0];
        let tags: Vec<_> = heap.stored.iter().map(|&child| words.word_tag(child)).collect();
        assert_eq!(tags, [words.integer_tag().unwrap(), words.object_tags().iter().last().unwrap()]);
    }
    Ok(())
}
