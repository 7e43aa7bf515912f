//! Compiled code on juliair-heap: kinds, fast calls, failing allocations and stack maps.

mod builder;
mod calls;
mod fast_paths;
mod maps;

use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::execution_engine::ExecutionEngine;
use juliair_gc::inkwell::module::Module;
use juliair_gc::{Error, LowerGc, Report, Runtime, parse_module};
use juliair_heap::{Handle, HeapConfig, Kind, OutOfMemory, Thread};

const NUMBER: Kind = Kind::new(0).with_words(1);
const PAIR: Kind = Kind::new(1).with_references(2);

const FRAMES: HeapConfig = HeapConfig::new().with_stress(1);
const MAPS: HeapConfig = FRAMES.with_stack_maps();

juliair_heap::runtime_functions! {
    fn symbols();

    fn box_number(thread: &Thread, value: usize) -> Result<Handle<'_>, OutOfMemory> {
        thread.allocate(NUMBER).inspect(|boxed| boxed.set_word(0, value))
    }

    fn call_back<'t>(thread: &'t Thread, code: *const (), value: Handle<'t>) -> Handle<'t> {
        // SAFETY: each test passes a compiled function of this type.
        unsafe {
            let code = std::mem::transmute::<*const (), extern "C-unwind" fn(&Thread, *mut u8) -> *mut u8>(code);
            let result = thread.adopt(code(thread, value.to_raw()));
            thread.collect();
            result
        }
    }

    fn collections(thread: &Thread) -> u64 {
        thread.statistics().major_collections
    }

    fn throw(_thread: &Thread) {
        std::panic::resume_unwind(Box::new(()))
    }
}

/// `W` is short for a reference, `D` for a pointer into an object, and `T` for the thread as a parameter. `@value` reads a
/// number that `@box_number` has made.
fn expand(text: &str) -> String {
    let whole = format!(
        r#"declare W @julia.gc_alloc_obj(ptr, i64, ptr)
        declare void @julia.field_write_barrier.p11(W, D, W, ...)
        declare token @llvm.julia.gc_preserve_begin(...)
        declare void @llvm.julia.gc_preserve_end(token)
        declare ptr @julia.pointer_from_objref(D)
        declare W @box_number(ptr, i64)
        declare W @call_back(ptr, ptr, W)
        declare void @juliair_heap_collect(ptr)
        declare void @throw(ptr)
        define internal i64 @value(W %boxed) "gc-leaf-function" {{
          %field = addrspacecast W %boxed to D
          %value = load i64, D %field
          ret i64 %value
        }}
        {text}"#
    );
    let expand = |piece: &str| {
        let name = piece.trim_end_matches(|character: char| !character.is_alphanumeric());
        let long = match name {
            "W" => "ptr addrspace(10)".to_owned(),
            "D" => "ptr addrspace(11)".to_owned(),
            "T" => r#"ptr "gc-thread" %t"#.to_owned(),
            "PAIR" => format!("ptr null, i64 16, ptr inttoptr (i64 {} to ptr)", PAIR.tag()),
            _ => name.to_owned(),
        };
        long + &piece[name.len()..]
    };
    whole.split_inclusive(|character: char| !character.is_alphanumeric()).map(expand).collect()
}

fn lower<'ctx>(
    context: &'ctx Context,
    text: &str,
    heap: HeapConfig,
    lowering: LowerGc,
) -> Result<(Module<'ctx>, Report), Error> {
    let module = parse_module(context, expand(text), "test").unwrap();
    let report = lowering.checked().run(&Runtime::custom(heap.collector()).unwrap(), &module)?;
    Ok((module, report))
}

fn count(report: &Report, what: &str) -> u64 {
    report.passes().iter().map(|pass| pass.counter(what)).sum()
}

fn engine<'ctx>(modules: &[&Module<'ctx>], level: OptimizationLevel) -> ExecutionEngine<'ctx> {
    let engine = modules[0].create_jit_execution_engine(level).unwrap();
    modules[1..].iter().for_each(|module| engine.add_module(module).unwrap());
    for (name, address) in symbols() {
        modules
            .iter()
            .find_map(|module| module.get_function(name))
            .inspect(|function| engine.add_global_mapping(function, address));
    }
    engine
}

/// Calls `i64 @main(T)`. `None` if it unwinds.
fn run(modules: &[&Module<'_>], heap: HeapConfig, level: OptimizationLevel) -> Option<i64> {
    let (engine, heap) = (engine(modules, level), heap.start().unwrap());
    let main = engine.get_function_address("main").unwrap();
    // SAFETY: each test defines it so.
    let main = unsafe { std::mem::transmute::<usize, extern "C-unwind" fn(&Thread) -> i64>(main) };
    let _loaded = heap.load(&engine, |engine| engine.run_static_constructors());
    heap.attach(|thread| {
        let result = thread.catch(|| main(thread)).ok();
        // This walks whatever has been left on the chain.
        thread.collect();
        result
    })
}

/// With frames and maps, optimised and not.
fn assert_gives(text: &str, expected: i64) {
    for heap in [FRAMES, MAPS] {
        for (lowering, level) in [
            (LowerGc::default(), OptimizationLevel::Default),
            (LowerGc::default().unoptimized(), OptimizationLevel::None),
            (LowerGc::default().unoptimized(), OptimizationLevel::Default),
        ] {
            let context = Context::create();
            let (module, _) = lower(&context, text, heap, lowering).unwrap();
            assert_eq!(run(&[&module], heap, level), Some(expected), "{heap:?} {lowering:?}");
        }
    }
}

fn assert_refuses(text: &str, heap: HeapConfig, expected: &str) {
    let error =
        lower(&Context::create(), text, heap, LowerGc::default().unoptimized()).map(drop).unwrap_err().to_string();
    assert!(error.contains(expected), "{expected}: {error}");
}

/// `count` copies of `text`, with each `#` replaced by its number.
fn repeat(count: usize, text: &str) -> String {
    (0..count).map(|index| text.replace("#+", &(index + 1).to_string()).replace('#', &index.to_string())).collect()
}
