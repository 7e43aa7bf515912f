//! Mistakes of a front end get an error that says what to do.

use juliair_gc::inkwell::context::Context;
use juliair_gc::{
    BumpPointer, Collector, Error, ErrorKind, GcBuilder, LowerGc, Poll, Runtime, ThreadState, WriteBarrier,
};

use crate::front_end::{Program, Result, build, collector};

/// The error, and whether the module is as it was.
fn refusal(collector: Collector, text: &str) -> Result<(Error, bool)> {
    let context = Context::create();
    let module = juliair_core::parse_module(&context, text, "test")?;
    let before = module.to_string();
    let error = LowerGc::default().run(&Runtime::custom(collector)?, &module).expect_err(text);
    Ok((error, module.to_string() == before))
}

#[test]
fn a_description_that_contradicts_itself_is_refused() {
    for (collector, expected) in [
        (Collector::new("", ThreadState::Argument), "another for each"),
        (collector().with_poll(Poll::Call("allocate".into())), "another for each"),
        (collector().with_leaves(["allocate"]), "neither allocator nor poll"),
        (collector().with_size_classes("small", [32, 16]), "ascending"),
        (collector().with_granule(24), "a power of two"),
        (collector().with_barrier(WriteBarrier::Generational("remember".into())), "two collector bits"),
        (collector().with_bump_pointer(BumpPointer::new(8, 8, 64)), "different for the frame chain"),
    ] {
        let error = Runtime::custom(collector).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_builder_refuses_what_is_no_object_or_no_tag() -> Result {
    let cases: [(Program, &str); 3] = [
        (|it| it.unbox(it.gc.thread()?), "a `ptr` is used as an object"),
        (|it| it.unbox(it.gc.allocate(8, 6)?), "shift it left by 2"),
        (
            |it| {
                it.builder.clear_insertion_position();
                Ok(it.gc.preserve(&[]).map(|_| it.input())?)
            },
            "position",
        ),
    ];
    let (context, runtime) = (Context::create(), Runtime::custom(collector().with_header(1, 2))?);
    for (program, expected) in cases {
        let error = build(&context, &runtime, program).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let (module, builder) = (context.create_module("test"), context.create_builder());
    assert_eq!(GcBuilder::new(&Runtime::julia("1.12")?, &module, &builder).unwrap_err().kind(), ErrorKind::Runtime);
    Ok(())
}

#[test]
fn what_cannot_be_lowered_is_refused_before_anything_changes() -> Result {
    let calling = |name: &str, result: &str| {
        format!("declare {result} @{name}()  define void @f() {{ call {result} @{name}()  ret void }}")
    };
    let leaf = r#"declare void @julia.safepoint(ptr)
        define void @f() "gc-leaf-function" { call void @julia.safepoint(ptr null)  ret void }"#;
    for (text, expected) in [
        (calling("julia.cpu.have_fma.f64", "i1").as_str(), "juliair-multiversion"),
        (&calling("julia.except_enter", "i32"), "juliair-atomics"),
        (&calling("julia.get_pgcstack_or_new", "ptr"), "needs Julia's runtime"),
        (&calling("julia.gc_alloc_obj", "void"), "julia.gc_alloc_obj"),
        ("declare void @allocate(i32)", "name another function in `Collector`"),
        (leaf, "do not mark it as a leaf"),
    ] {
        let (error, is_unchanged) = refusal(collector(), text)?;
        assert!(error.to_string().contains(expected) && is_unchanged, "{error}");
    }
    let thread_local = Collector::new("allocate", ThreadState::ThreadLocal("state".into()));
    assert_eq!(refusal(thread_local, "@state = global ptr null")?.0.kind(), ErrorKind::Declaration);
    Ok(())
}

#[test]
fn a_function_with_roots_needs_the_threads_parameter() -> Result {
    let text = "declare ptr addrspace(10) @make()
        define ptr addrspace(10) @f() {
          %first = call ptr addrspace(10) @make()
          %second = call ptr addrspace(10) @make()
          ret ptr addrspace(10) %first
        }";
    let (error, _) = refusal(collector(), text)?;
    assert_eq!(error.function(), Some("f"));
    assert!(error.remedy().unwrap().contains("mark_thread_parameter"));
    Ok(())
}

#[test]
fn an_object_that_is_hidden_in_an_integer_is_refused() -> Result {
    let text = "define i64 @f(ptr addrspace(10) %object) {
          %bits = ptrtoint ptr addrspace(10) %object to i64
          ret i64 %bits
        }";
    assert_eq!(refusal(collector(), text)?.0.kind(), ErrorKind::GcInvariant);
    Ok(())
}

#[test]
fn a_callee_may_fill_an_array_of_references_but_not_a_mixed_struct() -> Result {
    let with = |ty: &str, promise: &str| {
        format!(
            r#"declare void @fill(ptr, ptr {promise})
            declare void @collect(ptr)
            define ptr addrspace(10) @f(ptr "gc-thread" %thread) {{
              %variable = alloca {ty}
              call void @fill(ptr %thread, ptr %variable)
              call void @collect(ptr %thread)
              %x = load ptr addrspace(10), ptr %variable
              ret ptr addrspace(10) %x
            }}"#
        )
    };
    let (context, runtime) = (Context::create(), Runtime::custom(collector())?);
    let parse = |text: &str| juliair_core::parse_module(&context, text, "test");
    let (array, mixed) = ("[2 x ptr addrspace(10)]", "{ ptr addrspace(10), i64 }");

    let unlowered = parse(&with(array, ""))?;
    assert_eq!(juliair_gc::check_roots(&unlowered, &unlowered, &runtime).errors()[0].kind(), ErrorKind::Rooting);
    LowerGc::default().checked().run(&runtime, &unlowered)?;
    assert!(unlowered.to_string().contains("%gcframe"));

    assert!(refusal(collector(), &with(mixed, ""))?.0.message().contains("among other data"));
    LowerGc::default().checked().run(&runtime, &parse(&with(mixed, "readonly"))?)?;
    Ok(())
}

#[test]
fn an_aligned_immediate_is_refused_where_the_barrier_would_read_its_tag() -> Result {
    let collector = collector().with_header(1, 2).with_barrier(WriteBarrier::Generational("remember".into()));
    let (context, runtime) = (Context::create(), Runtime::custom(collector)?);
    build(&context, &runtime, |it| Ok(it.gc.bits_of(it.gc.immediate(9)?)?))?;
    let error = build(&context, &runtime, |it| Ok(it.gc.bits_of(it.gc.immediate(8)?)?)).unwrap_err();
    assert!(error.to_string().contains("low bits"), "{error}");
    Ok(())
}
