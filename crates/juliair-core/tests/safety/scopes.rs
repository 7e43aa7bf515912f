//! What could free a handle's object from outside its scope: inkwell, another scope, or another thread.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use juliair_core::inkwell::context::Context;
use juliair_core::inkwell::module::Module;
use juliair_core::inkwell::targets::{TargetData, TargetTriple};
use juliair_core::{
    Changed, ErrorKind, Format, LlvmOptions, PassManager, inspect, inspect_pair, inspect_trusted, parse_module,
    try_write_module, write_module,
};

use crate::{assert_refused, named, pass, runtime};

const DEAD: &str = r#"
    target triple = "x86_64-unknown-linux-gnu"
    define void @f(i32 %n) { %dead = add i32 %n, 1  ret void }"#;

thread_local! {
    /// The one way left to name a module from a closure that is `Send`, or from a pass.
    static SHARED: OnceCell<&'static Module<'static>> = const { OnceCell::new() };
}

fn share() -> &'static Module<'static> {
    let module = Box::leak(Box::new(parse_module(Box::leak(Box::new(Context::create())), DEAD, "shared").unwrap()));
    SHARED.with(|shared| *shared.get_or_init(|| module))
}

/// Frees what handles name in each way that there is, if this thread can reach the module.
fn free_behind_the_handles() -> bool {
    let Some(module) = SHARED.with(|shared| shared.get().copied()) else { return false };
    module.set_triple(&TargetTriple::create(&"x".repeat(200)));
    inspect(module, &runtime(), |cx| cx.erase(named(cx.module().function("f").unwrap(), "dead")));
    PassManager::new(&runtime()).add_llvm("dce").run(module).unwrap();
    let entry = module.get_function("f").unwrap().get_first_basic_block().unwrap();
    entry.get_first_instruction().unwrap().erase_from_basic_block();
    true
}

#[test]
fn an_inspection_cannot_reach_its_module_but_through_handles() {
    let seen = inspect(share(), &runtime(), |cx| {
        let (dead, triple) = (named(cx.module().function("f").unwrap(), "dead"), cx.module().triple());
        (free_behind_the_handles(), dead.to_string(), triple.to_owned())
    });
    assert_eq!(seen, (false, "%dead = add i32 %n, 1".to_owned(), "x86_64-unknown-linux-gnu".to_owned()));
}

#[test]
fn a_pass_cannot_reach_its_module_but_through_handles() {
    pass!(Reach = "reach": FunctionPass(function: Function, cx) => {
        let dead = named(function, "dead");
        cx.count("reached", free_behind_the_handles().into());
        cx.count("operands", dead.operands().count());
        Ok(Changed::Nothing)
    });
    let report = PassManager::new(&runtime()).add(Reach).run(share()).unwrap();
    assert_eq!(["reached", "operands"].map(|what| report.pass("reach").unwrap().counter(what)), [0, 2]);
}

#[test]
fn a_pass_may_run_a_pipeline_on_a_module_of_its_own_and_stays_guarded() {
    pass!(Nest = "nest": ModulePass(module: Module, _) => {
        let context = Context::create();
        let own = parse_module(&context, DEAD, "own")?;
        PassManager::new(&runtime()).add_llvm("dce").run(&own)?;
        assert_eq!(inspect(&own, &runtime(), |cx| cx.module().function("f").unwrap().instructions().count()), 1);
        assert_refused("no zero", || module.void_type().null());
        assert_eq!(LlvmOptions::set(&["-print-before=dce".to_owned()]).err().map(|error| error.kind()), Some(ErrorKind::Option));
        Ok(Changed::Nothing)
    });
    let context = Context::create();
    PassManager::new(&runtime()).add(Nest).run(&context.create_module("outer")).unwrap();
}

#[test]
fn a_pair_of_modules_is_read_and_not_edited() {
    let context = Context::create();
    let module = parse_module(&context, DEAD, "test").unwrap();
    let seen = inspect_pair(&module, &module, &runtime(), |first, second| {
        assert_refused("only be read", || first.erase(named(first.module().function("f").unwrap(), "dead")));
        named(second.module().function("f").unwrap(), "dead").is_erased()
    });
    assert_eq!(seen, Ok(false));
}

#[test]
fn the_unchecked_inspection_is_closed_to_other_crates() {
    let context = Context::create();
    assert_refused("own crates", || inspect_trusted(&context.create_module("test"), &runtime(), |_| ()));
}

#[test]
fn a_constant_leads_to_no_other_module_of_its_context() {
    let ir = |name: &str| {
        format!(
            "@{name}_table = global {{ ptr, ptr }} {{ ptr @{name}, ptr inttoptr (i64 8 to ptr) }}
            define ptr @{name}() {{ ret ptr inttoptr (i64 8 to ptr) }}"
        )
    };
    let context = Context::create();
    let [ours, _theirs] = ["ours", "theirs"].map(|name| parse_module(&context, ir(name), name).unwrap());
    let users = inspect(&ours, &runtime(), |cx| {
        let shared = cx.module().function("ours").unwrap().instructions().next().unwrap().operand(0);
        shared.users().map(|user| user.to_string()).collect::<Vec<_>>()
    });
    assert!(users.len() == 2 && !users.concat().contains("theirs"), "{users:?}");
}

#[test]
fn invalid_ir_from_inkwell_reaches_neither_handles_nor_passes_nor_the_writer() {
    let ir = "define i32 @f(i32 %n) { %x = add i32 %n, 1  br label %next  next: ret i32 %x }
        define i32 @g(i32 %n) { %y = freeze i32 %n  br label %next  next: ret i32 %y }";
    for damage in 0..3 {
        let context = Context::create();
        let module = parse_module(&context, ir, "test").unwrap();
        let [f, g] = ["f", "g"].map(|name| module.get_function(name).unwrap());
        let [x, y] = [f, g].map(|function| function.get_first_basic_block().unwrap().get_first_instruction().unwrap());
        let ret = f.get_last_basic_block().unwrap().get_terminator().unwrap();
        match damage {
            0 => ret.set_operand(0, juliair_core::inkwell::values::IntValue::try_from(y).unwrap()),
            1 => y.set_operand(0, context.i64_type().const_zero()),
            _ => x.get_next_instruction().unwrap().set_operand(0, context.i64_type().const_int(7, false)),
        };
        let unverified = PassManager::new(&runtime()).without_input_verification().add_llvm("instcombine");
        assert_eq!(unverified.run(&module).unwrap_err().kind(), ErrorKind::InvalidIr);
        assert_eq!(try_write_module(&module, Format::Bitcode).unwrap_err().kind(), ErrorKind::InvalidIr);
        assert_refused("cannot be written", || write_module(&module, Format::Bitcode));
        assert_refused("only a valid module", || inspect(&module, &runtime(), |_| ()));
    }
}

#[test]
fn metadata_that_would_crash_the_verifier_is_refused() {
    for attachment in ["!range !{null, null}", "!noalias !{!{null, null}}", "!align !{null}", "!llvm.loop !{}"] {
        let ir = format!("define void @f(ptr %p) {{ load ptr, ptr %p, {attachment}  ret void }}");
        assert_eq!(parse_module(&Context::create(), ir, "test").unwrap_err().kind(), ErrorKind::InvalidIr);
    }
}

#[test]
fn inkwell_sees_each_new_data_layout() {
    const LONG: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-n8:16:32:64-S128";
    let context = Context::create();
    let module = context.create_module("test");
    for layout in ["e-S128", LONG, "e-m:e-i64:64-n8:16:32:64", "", "", LONG, LONG] {
        assert!(
            inspect(&module, &runtime(), |cx| cx.module().set_data_layout("E") && cx.module().set_data_layout(layout))
        );
        assert_eq!(module.get_data_layout().as_str().to_str(), Ok(layout));
    }
}

#[test]
fn a_data_layout_that_is_lent_out_stays() {
    const OLD: &str = "e-m:e-i64:64-n8:16:32:64-S128";
    let context = Context::create();
    let module = context.create_module("test");
    module.set_data_layout(&TargetData::create(OLD).get_data_layout());
    let lent = module.get_data_layout();
    let text = lent.as_str();
    PassManager::new(&runtime()).add_llvm("dce").run(&module).unwrap();
    let change = || inspect(&module, &runtime(), |cx| cx.module().set_data_layout(&format!("{OLD}-ni:10:11:12:13")));
    assert!(crate::panic_of(change).is_some());
    assert_eq!(text.to_str(), Ok(OLD));
    assert!(module.to_string().contains(&format!("\"{OLD}\"")));
}

#[test]
fn a_thread_may_go_on_setting_options_while_the_process_ends() {
    const NAME: &str = "scopes::a_thread_may_go_on_setting_options_while_the_process_ends";
    if std::env::var_os("JULIAIR_IS_CHILD").is_none() {
        for _ in 0..5 {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            let output = child.args(["--exact", NAME]).env("JULIAIR_IS_CHILD", "1").output().unwrap();
            assert!(
                output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"),
                "{output:?}"
            );
        }
        return;
    }
    let set = || drop(LlvmOptions::set(&["-print-before=instcombine".to_owned()]));
    set();
    thread::spawn(move || {
        loop {
            set()
        }
    });
    let manager = PassManager::new(&runtime()).add_llvm("dce");
    for _ in 0..20 {
        manager.run(&parse_module(&Context::create(), DEAD, "test").unwrap()).unwrap();
    }
}

#[test]
fn options_do_not_change_under_a_run() {
    static IS_RUNNING: AtomicBool = AtomicBool::new(false);
    pass!(Linger = "linger": ModulePass(_: Module, _) => {
        IS_RUNNING.store(true, Ordering::SeqCst);
        // This only gives a setter that does not wait the time to show it.
        thread::sleep(std::time::Duration::from_millis(200));
        IS_RUNNING.store(false, Ordering::SeqCst);
        Ok(Changed::Nothing)
    });
    thread::scope(|scope| {
        let run =
            scope.spawn(|| PassManager::new(&runtime()).add(Linger).run(&Context::create().create_module("test")));
        while !IS_RUNNING.load(Ordering::SeqCst) && !run.is_finished() {
            thread::yield_now();
        }
        let _options = LlvmOptions::set(&["-force-vector-width=2".to_owned()]).unwrap();
        assert!(!IS_RUNNING.load(Ordering::SeqCst));
    });
}
