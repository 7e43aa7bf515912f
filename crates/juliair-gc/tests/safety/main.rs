//! The safe API for front ends: a misuse is an error or a panic. `cargo xtask test` runs these under valgrind too.
#![forbid(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use juliair_core::analysis::Loop;
use juliair_core::ir::{Function, Module};
use juliair_core::{Changed, FunctionPass, LoopPass, ModulePass, Pass, PassContext, PassInfo, parse_module};
use juliair_gc::inkwell::context::Context;
use juliair_gc::inkwell::targets::TargetData;
use juliair_gc::*;

const LAYOUT: &str = "e-m:e-i64:64-n8:16:32:64-S128";

fn own_runtime() -> Runtime {
    Runtime::custom(Collector::new("allocate", ThreadState::Getter("thread".into()))).unwrap()
}

/// The layout as inkwell gives it, which must be the one that LLVM prints.
#[track_caller]
fn layout_of(module: &inkwell::module::Module<'_>) -> String {
    let layout = module.get_data_layout().as_str().to_str().unwrap().to_owned();
    assert!(module.to_string().contains(&format!("target datalayout = \"{layout}\"")), "{layout}");
    layout
}

#[test]
fn inkwell_reads_the_right_layout_after_each_change() {
    let (runtime, context) = (own_runtime(), Context::create());
    let (module, builder) = (context.create_module("m"), context.create_builder());
    let passes = PassManager::new(&runtime);
    module.set_data_layout(&TargetData::create(LAYOUT).get_data_layout());
    for manager in [LowerGc::default().add_to(passes.clone()), passes.clone().add(RemoveNi::default())] {
        GcBuilder::new(&runtime, &module, &builder).unwrap();
        assert_eq!(layout_of(&module), format!("{LAYOUT}-ni:10:11:12:13"));
        passes.clone().add(RemoveJuliaAddrspaces::default()).run(&module).unwrap();
        assert!(layout_of(&module).starts_with(LAYOUT));
        manager.run(&module).unwrap();
        assert_eq!(layout_of(&module), LAYOUT);
    }
}

#[test]
fn a_builder_takes_nothing_of_another_function_module_or_context() {
    let (runtime, context, foreign) = (own_runtime(), Context::create(), Context::create());
    let (module, builder) = (context.create_module("m"), context.create_builder());
    let gc = GcBuilder::new(&runtime, &module, &builder).unwrap();
    let signature = context.void_type().fn_type(&[gc.tracked_type().into()], false);
    let [function, other] = ["f", "g"].map(|name| module.add_function(name, signature, None));
    let [object, stranger] = [function, other].map(|it| it.get_first_param().unwrap().into_pointer_value());
    let entry = context.append_basic_block(function, "");
    builder.position_at_end(entry);

    let foreign_word = foreign.i64_type().const_int(8, false);
    let mut mistakes = vec![
        gc.allocate(foreign_word, 0).err(),
        gc.load(foreign.i64_type(), object, 0).err(),
        gc.load(context.opaque_struct_type("unknown"), object, 0).err(),
        gc.store(object, 0, foreign_word).err(),
        gc.store(stranger, 0, object).err(),
        gc.preserve(&[stranger]).err(),
    ];
    let neighbour = context.create_module("neighbour");
    builder.position_at_end(context.append_basic_block(neighbour.add_function("h", signature, None), ""));
    mistakes.push(gc.safepoint().err());
    let detached = context.append_basic_block(function, "");
    detached.remove_from_function().unwrap();
    builder.position_at_end(detached);
    mistakes.push(gc.load(context.i64_type(), object, 0).err());
    for (index, mistake) in mistakes.into_iter().enumerate() {
        assert_eq!(mistake.map(|error| error.kind()), Some(ErrorKind::InvalidIr), "{index}");
    }
    assert_eq!(entry.get_first_instruction(), None);
    assert!(catch_unwind(AssertUnwindSafe(|| gc.mark_thread_parameter(function, u32::MAX - 2))).is_err());
}

#[test]
fn a_region_that_lowering_has_deleted_cannot_be_released() {
    let (runtime, context) = (own_runtime(), Context::create());
    let (module, builder) = (context.create_module("m"), context.create_builder());
    let gc = GcBuilder::new(&runtime, &module, &builder).unwrap();
    let function = module.add_function("f", context.void_type().fn_type(&[], false), None);
    builder.position_at_end(context.append_basic_block(function, ""));
    let region = gc.preserve(&[gc.allocate(8, 0).unwrap()]).unwrap();
    gc.release(region).unwrap();
    builder.build_return(None).unwrap();
    LowerGc::default().run(&runtime, &module).unwrap();

    builder.position_at_end(context.append_basic_block(module.get_function("f").unwrap(), ""));
    assert!(gc.release(region).unwrap_err().message().contains("has been deleted"));
}

/// One of juliair's passes as if it were a user's, so that it is guarded.
struct Guarded<P>(P);

impl<P: Pass> Pass for Guarded<P> {
    const INFO: PassInfo = P::INFO;
}

macro_rules! forward {
    ($level:ident, $unit:ident) => {
        impl<P: $level> $level for Guarded<P> {
            fn run<'ir>(&self, unit: $unit<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
                self.0.run(unit, cx)
            }
        }
    };
}

forward!(ModulePass, Module);
forward!(FunctionPass, Function);
forward!(LoopPass, Loop);

#[test]
fn the_trusted_passes_keep_the_rules_of_guarded_ones() {
    const SOURCE: &str = "
        target triple = \"x86_64-unknown-linux-gnu\"
        declare ptr @julia.get_pgcstack()
        declare noalias ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
        declare token @llvm.julia.gc_preserve_begin(...)
        declare void @llvm.julia.gc_preserve_end(token)
        declare i1 @use(ptr addrspace(10))
        define i64 @f(ptr addrspace(10) %type, i64 %x) {
        entry:
          %stack = call ptr @julia.get_pgcstack()
          %task = getelementptr i8, ptr %stack, i64 -152
          %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
          store i64 %x, ptr addrspace(10) %box
          %kept = call ptr addrspace(10) @julia.gc_alloc_obj(ptr %task, i64 8, ptr addrspace(10) %type)
          br label %loop
        loop:
          %region = call token (...) @llvm.julia.gc_preserve_begin(ptr addrspace(10) %kept)
          %again = call i1 @use(ptr addrspace(10) %kept)
          call void @llvm.julia.gc_preserve_end(token %region)
          br i1 %again, label %loop, label %exit
        exit:
          %y = load i64, ptr addrspace(10) %box
          ret i64 %y
        }";
    macro_rules! lowered {
        ($wrap:expr) => {{
            let manager = PassManager::new(&Runtime::julia("1.12").unwrap());
            let manager = manager.add($wrap(AllocOpt::default())).add($wrap(Licm::default()));
            let manager = manager.add($wrap(LateLowerGcFrame::default())).add($wrap(FinalLowerGc::default()));
            let context = Context::create();
            let module = parse_module(&context, SOURCE, "test").unwrap();
            let report = manager.add($wrap(RemoveJuliaAddrspaces::default())).run(&module).unwrap();
            assert!(
                report.passes().iter().filter(|pass| pass.info().is_some()).all(|pass| pass.changes() > 0),
                "{report}"
            );
            module.to_string()
        }};
    }
    assert_eq!(lowered!(Guarded), lowered!(std::convert::identity));
}
