//! What is refused, each time with a remedy and before anything has changed.

use juliair_gc::inkwell::AtomicOrdering;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{Collector, LowerGc, PassManager, Poll, Runtime, RuntimeValue, ThreadState, WriteBarrier};

use crate::front_end::{Program, Result, build, program};
use crate::heap::{barriers, collector};

/// The message with which the program is refused, if it is.
fn refusal(collector: Collector, program: impl Program) -> Result<Option<String>> {
    let (context, runtime) = (Context::create(), Runtime::custom(collector)?);
    let text = build(&context, &runtime, program)?.to_string();
    Ok(text_refusal(&runtime, &text))
}

fn text_refusal(runtime: &Runtime, text: &str) -> Option<String> {
    let error = test_support::run(&LowerGc::default().checked().add_to(PassManager::new(runtime)), text).err()?;
    assert!(error.remedy().is_some(), "{error}");
    Some(error.to_string())
}

/// The program must be refused for the lack of a barrier with just those that `is_refused` accepts.
#[track_caller]
fn assert_refused(program: impl Program + Copy, is_refused: impl Fn(&WriteBarrier) -> bool) -> Result {
    for barrier in barriers() {
        let message = refusal(collector(barrier.clone()), program)?;
        assert_eq!(message.is_some(), is_refused(&barrier), "{barrier:?}: {message:?}");
        assert!(message.is_none_or(|message| message.contains("without a write barrier")));
    }
    Ok(())
}

#[test]
fn a_store_needs_its_barrier_on_the_right_side_and_for_its_slot() -> Result {
    let storing = |before: Option<u64>, after: Option<u64>| {
        program(move |f| {
            let (parent, child) = (f.collect(f.null())?, f.collect(f.null())?);
            before.map(|offset| f.gc.write_barrier(parent, offset, child)).transpose()?;
            f.builder.build_store(f.gc.field_address(parent, 8)?, child)?;
            after.map(|offset| f.gc.write_barrier(parent, offset, child)).transpose()?;
            Ok(f.number(0))
        })
    };
    assert_refused(storing(None, None), |_| true)?;
    assert_refused(storing(None, Some(8)), WriteBarrier::precedes_store)?;
    assert_refused(storing(Some(8), None), |barrier| barrier.passes_slot() && !barrier.precedes_store())?;
    assert_refused(storing(Some(0), Some(0)), WriteBarrier::needs_slot)
}

#[test]
fn a_snapshot_barrier_is_needed_whatever_overwrites_a_reference() -> Result {
    let nulling = program(|f| {
        f.builder.build_store(f.gc.field_address(f.collect(f.null())?, 8)?, f.null())?;
        Ok(f.number(0))
    });
    assert_refused(nulling, |barrier| !barrier.finds_young_children())?;
    let clearing = program(|f| {
        let parent = f.collect(f.null())?;
        let child = f.field(parent, 1)?;
        f.builder.build_memset(f.gc.field_address(parent, 0)?, 8, f.context.i8_type().const_zero(), f.number(16))?;
        f.unbox(child)
    });
    assert_refused(clearing, |barrier| matches!(barrier, WriteBarrier::Snapshot { .. }))
}

#[test]
fn a_new_object_needs_barriers_if_it_may_be_born_old() -> Result {
    let filling = |size: Option<u64>| {
        program(move |f| {
            let child = f.collect(f.null())?;
            let parent = f.gc.allocate(size.map_or(f.input(), |size| f.number(size)), 0)?;
            f.builder.build_store(f.gc.field_address(parent, 0)?, child)?;
            Ok(f.number(0))
        })
    };
    assert_refused(filling(Some(56)), |_| false)?;
    assert_refused(filling(Some(57)), |barrier| barrier.largest_young_cell().is_some())?;
    assert_refused(filling(None), |barrier| barrier.largest_young_cell().is_some())?;
    let in_a_larger_class = collector(barriers().remove(0)).with_size_classes("allocate_class", [32, 80]);
    assert!(refusal(in_a_larger_class, filling(Some(32)))?.unwrap().contains("`largest_young_cell`"));
    Ok(())
}

#[test]
fn the_builder_refuses_what_it_cannot_emit() -> Result {
    let mistakes = program(|f| {
        let (object, tracked) = (f.array(1)?, f.gc.tracked_type());
        f.gc.constant_object("one", 0, f.number(1))?;
        for (outcome, cause) in [
            (f.gc.exchange(object, 0, object, AtomicOrdering::Unordered).map(drop), "ordering"),
            (f.gc.compare_exchange(object, 0, object, object, AtomicOrdering::NotAtomic).map(drop), "ordering"),
            (f.gc.fill_references(object, 0, f.gc.thread()?, 1), "used as an object"),
            (f.gc.constant_object("", 0, object).map(drop), "as its fields"),
            (f.gc.constant_object("", f.input(), f.number(1)).map(drop), "as its tag"),
            (f.gc.constant_object("one", 0, f.number(1)).map(drop), "not free"),
            (f.gc.constant_object("main", 0, f.number(1)).map(drop), "not free"),
            (f.gc.declare_constant_object("one", tracked).map(drop), "not free"),
            (f.gc.declare_constant_object("", tracked).map(drop), "without a name"),
        ] {
            let error = outcome.unwrap_err();
            assert!(error.to_string().contains(cause) && error.remedy().is_some(), "{error}");
        }
        Ok(f.number(0))
    });
    assert_eq!(refusal(collector(barriers().remove(0)), mistakes)?, None);
    Ok(())
}

#[test]
fn a_module_that_contradicts_its_marks_or_its_collector_is_refused() -> Result {
    let runtime = Runtime::custom(collector(barriers().remove(1)))?;
    let fill = "void @juliair.fill_references(T, ptr addrspace(11), T, i64)";
    for (text, cause) in [
        ("@g = thread_local global T null, !gc.root !0", "thread-local"),
        ("@g = constant T null, !gc.root !0", "could not update"),
        ("@g = global i64 0, !gc.root !0", "no reference"),
        ("@g = global T null, align 4, !gc.root !0", "not aligned"),
        ("@g = global <{ i8, T }> zeroinitializer, align 8, !gc.root !0", "reference that is not aligned"),
        ("@g = global [2 x i64] zeroinitializer, align 8, !gc.constant !0", "not `constant`"),
        ("@g = constant i64 0, align 8, !gc.constant !0", "no larger than a header"),
        ("@g = global T null, !gc.root !0\ndeclare i32 @add_globals()", "must be a function of type"),
        ("@table = thread_local global ptr null", "not a plain global variable"),
        ("declare void @table()", "not a plain global variable"),
        ("declare void @juliair.copy_references()", "must be a function of type"),
        (&format!("declare {fill}\n@g = global ptr @juliair.fill_references"), "plain call"),
    ] {
        let text = format!("{}\n!0 = !{{}}", text.replace('T', "ptr addrspace(10)"));
        let message = text_refusal(&runtime, &text).unwrap_or_default();
        assert!(message.contains(cause), "{text}: {message}");
    }

    let plain = Collector::new("allocate", ThreadState::Argument);
    let root = "@g = global ptr addrspace(10) null, !gc.root !{}";
    assert!(text_refusal(&Runtime::custom(plain.clone())?, root).unwrap().contains("hidden from the collector"));
    let (table, largest_young_cell) = (RuntimeValue::Constant(1 << 32), 0);
    let cards = WriteBarrier::CardTable { table, card_bytes: 512, dirty: 1, marks_slot: true, largest_young_cell };
    let narrow = text_refusal(&Runtime::custom(plain.with_barrier(cards))?, "target datalayout = \"p:32:32\"");
    assert!(narrow.unwrap().contains("does not fit a word"));
    Ok(())
}

#[test]
fn polls_cannot_be_placed_for_a_collector_without_one() -> Result {
    let runtime = Runtime::custom(collector(WriteBarrier::None).with_poll(Poll::None))?;
    let error = test_support::refusal(&LowerGc::default().with_polls().add_to(PassManager::new(&runtime)), "");
    assert!(error.to_string().contains("`Poll::None`"), "{error}");
    Ok(())
}
