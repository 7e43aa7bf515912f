//! What `GcBuilder` refuses to emit. The cases of jlopt have what is refused in text.

use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::targets::TargetData;
use juliair_gc::{ErrorKind, GcBuilder, LowerGc, Representation, Runtime, WriteBarrier};

use crate::lisp::*;

#[test]
fn an_operation_that_the_representation_lacks_is_refused() {
    let cases: [(Representation, Program, &str); 8] = [
        (Representation::Pointers, |it| it.value(it.gc.box_integer(it.input)?), "which plain pointers lack"),
        (Representation::Pointers, |it| Ok(it.gc.is_integer(it.nil())?), "needs word tags"),
        (TAGGED, |it| Ok(it.gc.is_float(it.nil())?), "needs immediate floats"),
        (TAGGED, |it| it.value(it.gc.box_immediate(it.input, 3)?), "one of [0, 2, 4, 5, 6, 7]"),
        (TAGGED, |it| it.value(it.gc.allocate_as(2, 8, 0)?), "one of [1, 3]"),
        (TAGGED, |it| Ok(it.gc.has_word_tag(it.nil(), 99)?), "no word has the word tag 99"),
        (NAN_BOXED, |it| it.value(it.gc.box_immediate(it.input, 0)?), "one of [1, 3, 4, 5, 6]"),
        (NAN_BOXED, |it| it.value(it.gc.box_float(it.context.f32_type().const_zero())?), "no `double`"),
    ];
    for (words, program, expected) in cases {
        let context = Context::create();
        let error = lower(&context, &collector(words, WriteBarrier::None), LowerGc::default(), program).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_target_with_too_small_words_is_refused() -> Result {
    let context = Context::create();
    let (module, builder) = (context.create_module("test"), context.create_builder());
    module.set_data_layout(&TargetData::create("e-p:32:32").get_data_layout());
    let runtime = Runtime::custom(collector(NAN_BOXED, WriteBarrier::None))?;
    let errors = [
        GcBuilder::new(&runtime, &module, &builder).unwrap_err(),
        LowerGc::default().run(&runtime, &module).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Target);
        assert!(error.to_string().contains("NaN-boxed words cannot go with a 32-bit target"), "{error}");
    }
    Ok(())
}

#[test]
fn a_size_that_is_wider_than_a_word_is_not_cut() -> Result {
    let context = Context::create();
    let (module, builder) = (context.create_module("test"), context.create_builder());
    module.set_data_layout(&TargetData::create("e-p:32:32").get_data_layout());
    let runtime = Runtime::custom(collector(Representation::Pointers, WriteBarrier::None))?;
    let gc = GcBuilder::new(&runtime, &module, &builder)?;
    let function = module.add_function("f", context.void_type().fn_type(&[context.i64_type().into()], false), None);
    builder.position_at_end(context.append_basic_block(function, ""));
    assert!(gc.allocate((1 << 32) + 8, 0).unwrap_err().to_string().contains("does not fit a word of 32 bits"));
    gc.allocate(function.get_first_param().unwrap().into_int_value(), 0)?;
    assert!(module.to_string().contains(", i32 -1"));
    Ok(())
}

#[test]
fn the_mistakes_of_a_front_end_show_through_tags() {
    let cases: [(Program, &str); 2] = [
        (|it| Ok(it.gc.load(it.gc.word_type(), it.cons(it.nil(), it.nil())?, 16)?.into_int_value()), "bytes 16 to 24"),
        (
            |it| {
                let (parent, child) = (it.opaque(it.nil())?, it.opaque(it.nil())?);
                it.builder.build_store(it.gc.field_address(parent, 0)?, child)?;
                Ok(it.input)
            },
            "without a write barrier",
        ),
    ];
    for (program, expected) in cases {
        let error =
            lower(&Context::create(), &collector(TAGGED, generational()), LowerGc::default(), program).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
