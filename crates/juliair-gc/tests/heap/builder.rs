//! `GcBuilder`'s kinds, calls and handlers.

use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::values::{BasicValueEnum, FunctionValue};
use juliair_gc::inkwell::{AddressSpace, OptimizationLevel, builder::Builder, module::Module};
use juliair_gc::{Error, GcBuilder, LowerGc, Runtime};
use juliair_heap::{Elements, HeapConfig, Kind, Representation, TagSet, Thread};

use crate::{FRAMES, MAPS, PAIR, run};

const SHORTS: Kind = Kind::new(2).with_words(1).with_references(1).with_elements(Elements::Bits16);
const VECTOR: Kind = Kind::new(3).with_elements(Elements::References);

struct Front<'a, 'ctx> {
    context: &'ctx Context,
    module: &'a Module<'ctx>,
    at: &'a Builder<'ctx>,
    gc: GcBuilder<'a, 'ctx>,
    main: FunctionValue<'ctx>,
}

/// Runs the `main` that `emit` fills.
fn compile(
    heap: HeapConfig,
    emit: impl for<'ctx> Fn(&Front<'_, 'ctx>) -> Result<BasicValueEnum<'ctx>, Error>,
) -> Result<Option<i64>, Error> {
    let (context, runtime) = (Context::create(), Runtime::custom(heap.collector()).unwrap());
    let (module, at) = (context.create_module("test"), context.create_builder());
    let gc = GcBuilder::new(&runtime, &module, &at)?;
    let main = gc.external_function("main", gc.function_type(&[], Some(gc.word_type().into()))?);
    at.position_at_end(context.append_basic_block(main, ""));
    let front = Front { context: &context, module: &module, at: &at, gc, main };
    front.gc.return_by_jump(Some(emit(&front)?))?;
    LowerGc::default().checked().run(&runtime, &module)?;
    Ok(run(&[&module], heap, OptimizationLevel::Default))
}

#[test]
fn arrays_and_constants_have_the_heaps_layout_in_each_representation() {
    let tagged = Representation::Tagged { bits: 4, integer_tag: 0, object_tags: TagSet::of(&[3, 9]) };
    let nan_boxed = Representation::NanBoxed { integer_tag: 1, object_tags: TagSet::of(&[2, 3]) };
    for words in [Representation::Pointers, tagged, nan_boxed] {
        // The second is born old.
        for length in [3, 40_000] {
            let result = compile(MAPS.with_representation(words), |Front { context, at, gc, .. }| {
                let kind = SHORTS.with_word_tag(words.object_tags().iter().last().unwrap());
                let (vector, shorts) = (gc.allocate_array(VECTOR, length)?, gc.allocate_array(kind, 5)?);
                gc.store(shorts, kind.reference(0), gc.constant_bytes(kind, &[1, 0, 2, 0, 0, 1])?)?;
                gc.store(vector, gc.element_offset(VECTOR, length - 1)?, shorts)?;
                gc.call(gc.external_function("juliair_heap_collect", gc.function_type(&[], None)?), &[])?;

                let shorts =
                    gc.load(gc.tracked_type(), vector, gc.element_offset(VECTOR, length - 1)?)?.into_pointer_value();
                let constant = gc.load(gc.tracked_type(), shorts, kind.reference(0))?.into_pointer_value();
                let last = gc.load(context.i16_type(), constant, gc.element_offset(kind, 2)?)?.into_int_value();
                let parts = [
                    last,
                    gc.length_of(constant)?,
                    gc.length_of(shorts)?,
                    gc.has_kind(shorts, SHORTS)?,
                    gc.has_kind(shorts, VECTOR)?,
                ];
                let digit = |sum, part| {
                    let shifted = at.build_int_mul(sum, gc.word_type().const_int(10, false), "")?;
                    at.build_int_add(shifted, at.build_int_z_extend_or_bit_cast(part, gc.word_type(), "")?, "")
                };
                Ok(parts.into_iter().try_fold(gc.word_type().const_zero(), digit)?.into())
            });
            assert_eq!(result.unwrap(), Some(2_563_510));
        }
    }
}

extern "C-unwind" fn throw(_: &Thread) -> ! {
    #[repr(C, align(16))]
    struct Exception([u64; 4]);
    unsafe extern "C-unwind" {
        fn _Unwind_RaiseException(exception: *mut Exception) -> i32;
    }
    // SAFETY: the exception is never freed. To C++'s personality it is foreign, and `catch ptr null` takes it.
    panic!("nothing has caught it: {}", unsafe { _Unwind_RaiseException(Box::leak(Box::new(Exception([0; 4])))) })
}

#[test]
fn a_failing_allocation_unwinds_to_its_handler_directly_and_through_a_small_callee() {
    for (heap, is_direct) in [(FRAMES, true), (FRAMES, false), (MAPS, true), (MAPS, false)] {
        // The second is so large that its size in bytes would wrap round to 8.
        for length in [1 << 20, (1 << 61) + 1] {
            let heap = heap.with_limit(1 << 20).with_exhaustion_handler(throw);
            let result = compile(heap, |Front { context, module, at, gc, main }| {
                let (kept, pad) = (gc.allocate_array(VECTOR, 7)?, context.append_basic_block(*main, "pad"));
                let (here, callee) = (
                    at.get_insert_block().unwrap(),
                    gc.add_function("allocate", gc.function_type(&[], Some(gc.tracked_type().into()))?),
                );
                at.position_at_end(context.append_basic_block(callee, ""));
                gc.return_by_jump(Some(gc.allocate_array(VECTOR, length)?.into()))?;

                at.position_at_end(here);
                gc.unwind_to(Some(pad));
                let huge =
                    if is_direct { gc.allocate_array(VECTOR, length)?.into() } else { gc.call(callee, &[])?.unwrap() };
                gc.unwind_to(None);
                gc.store(kept, gc.element_offset(VECTOR, 0)?, huge)?;
                gc.call(
                    gc.external_function(
                        "juliair_heap_identity_hash",
                        gc.function_type(&[huge.get_type()], Some(gc.word_type().into()))?,
                    ),
                    &[kept.into()],
                )?;
                at.build_return(Some(&gc.word_type().const_zero()))?;

                at.position_at_end(pad);
                let (pointer, selector) = (context.ptr_type(AddressSpace::default()), context.i32_type());
                let personality = module.add_function("__gxx_personality_v0", selector.fn_type(&[], true), None);
                let caught = context.struct_type(&[pointer.into(), selector.into()], false);
                at.build_landing_pad(caught, personality, &[pointer.const_null().into()], false, "")?;
                gc.call(gc.external_function("juliair_heap_collect", gc.function_type(&[], None)?), &[])?;
                Ok(gc.length_of(kept)?.into())
            });
            assert_eq!(result.unwrap(), Some(7));
        }
    }
}

#[test]
fn misuses_are_errors() {
    type Misuse = for<'a, 'ctx> fn(&Front<'a, 'ctx>) -> Result<(), Error>;
    let misuses: [(&str, Misuse); 7] = [
        ("no record's", |it| it.gc.allocate_object(VECTOR).map(drop)),
        ("no record's", |it| it.gc.allocate_object(Kind::WEAK).map(drop)),
        ("no array's", |it| it.gc.allocate_array(PAIR, 1).map(drop)),
        ("whole elements", |it| it.gc.constant_bytes(SHORTS, b"odd").map(drop)),
        ("whole elements", |it| it.gc.constant_bytes(VECTOR, b"").map(drop)),
        ("do not fit", |it| it.gc.call(it.main, &[it.gc.word_type().const_zero().into()]).map(drop)),
        ("unwind_to(None)", |it| {
            let other = it.gc.add_function("other", it.main.get_type());
            it.gc.unwind_to(Some(it.context.append_basic_block(other, "")));
            it.gc.call(it.main, &[]).map(drop)
        }),
    ];
    for (expected, misuse) in misuses {
        let error =
            compile(FRAMES, |front| misuse(front).map(|()| front.gc.word_type().const_zero().into())).unwrap_err();
        assert!(error.to_string().contains(expected), "{expected}: {error}");
    }
}
