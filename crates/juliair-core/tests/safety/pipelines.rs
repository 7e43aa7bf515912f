//! What a pass leaves to the passes after it: analyses, and IR.

use juliair_core::inkwell::context::Context;
use juliair_core::ir::{Builder, Kind};
use juliair_core::{Changed, Error, ErrorKind, Registry, Report, parse_module, verify_module};

use crate::{assert_refused, named, pass, pipeline};

pass!(Bypass = "bypass": FunctionPass(function: Function, cx) => {
    let blocks: Vec<_> = function.blocks().collect();
    cx.dominators(function);
    blocks[0].terminator().set_operand(0, blocks[2].value());
    cx.erase_block(blocks[1]);
    Ok(Changed::Nothing)
});
pass!(Ask = "ask": FunctionPass(function: Function, cx) => {
    let dominator = cx.dominators(function).immediate_dominator(function.blocks().last().unwrap());
    cx.count("entries", (dominator == function.entry()).into());
    Ok(Changed::Nothing)
});
pass!(DropTerminators = "drop-terminators": FunctionPass(function: Function, cx) => {
    function.blocks().for_each(|block| cx.erase(block.terminator()));
    Ok(Changed::Nothing)
});
pass!(DropHeader = "drop-header": ModulePass(module: Module, cx) => {
    cx.erase_block(named(module.function("count").unwrap(), "i").block());
    Ok(Changed::Nothing)
});
pass!(Steal = "steal": ModulePass(module: Module, _) => {
    let helper = module.function("helper").unwrap().entry().unwrap();
    named(module.function("count").unwrap(), "old").move_before(helper.terminator());
    Ok(Changed::Instructions)
});
pass!(UseEarly = "use-early": LoopPass(the_loop: Loop, _) => {
    let function = the_loop.function();
    named(function, "old").move_before(the_loop.header().terminator());
    Ok(Changed::Nothing)
});
pass!(HideBadly = "hide-badly": FunctionPass(_: Function, cx) => {
    let module = cx.module();
    module.add_variable("hidden", module.int_type(8)).link_like(*module.function("helper").unwrap());
    Ok(Changed::Nothing)
});
pass!(DropStores = "drop-stores": LoopPass(the_loop: Loop, cx) => {
    the_loop.header().instructions().filter(|inst| inst.kind() == Kind::Store).for_each(|store| cx.erase(store));
    // A use outside the loop that is not in LCSSA form.
    let function = the_loop.function();
    function.blocks().last().unwrap().terminator().set_operand(0, named(function, "old").value());
    Ok(Changed::Nothing)
});
pass!(SplitLoop = "split-loop": LoopPass(the_loop: Loop, _) => {
    the_loop.header().terminator().split_block("latch");
    Ok(Changed::Instructions)
});
pass!(EraseHelper = "erase-helper": FunctionPass(_: Function, cx) => {
    cx.erase_global(*cx.module().function("helper").unwrap());
    Ok(Changed::ControlFlow)
});
pass!(EditHelper = "edit-helper": FunctionPass(_: Function, cx) => {
    Builder::at_start(cx.module().function("helper").unwrap().entry().unwrap()).freeze(cx.module().int(8, 0));
    Ok(Changed::Instructions)
});
pass!(CallCount = "call-count": FunctionPass(function: Function, cx) => {
    let (module, at) = (cx.module(), Builder::at_start(function.entry().unwrap()));
    at.call(module.function("count").unwrap(), &[module.pointer_type(0).null(), module.int(64, 1)]);
    Ok(Changed::Instructions)
});

const COUNT: &str = "
    define internal void @helper() alwaysinline { ret void }
    define i64 @count(ptr %p, i64 %n) {
    entry:
      call void @helper()
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      %old = load i64, ptr %p
      %new = add i64 %old, %i
      store i64 %new, ptr %p
      %next = add i64 %i, 1
      %more = icmp ult i64 %next, %n
      br i1 %more, label %loop, label %exit
    exit:
      ret i64 0
    }";

fn run(text: &str, ir: &str) -> (Result<Report, Error>, String) {
    let mut registry = Registry::default();
    registry.register::<Bypass, _>().register::<Ask, _>().register::<DropTerminators, _>().register::<DropHeader, _>();
    registry
        .register::<UseEarly, _>()
        .register::<HideBadly, _>()
        .register::<DropStores, _>()
        .register::<SplitLoop, _>();
    registry.register::<EraseHelper, _>().register::<EditHelper, _>().register::<CallCount, _>().register::<Steal, _>();
    let context = Context::create();
    let module = parse_module(&context, ir, "test").unwrap();
    let outcome = pipeline(&registry, text).run(&module);
    assert_eq!(outcome.is_ok(), verify_module(&module).is_ok());
    (outcome, module.to_string())
}

#[test]
fn a_pass_that_understates_its_change_leaves_no_stale_analysis() {
    let report =
        run("function(bypass,ask)", "define void @f() { br label %mid  mid: br label %end  end: ret void }").0.unwrap();
    assert_eq!((report.pass("ask").unwrap().counter("entries"), report.pass("bypass").unwrap().changes()), (1, 1));
}

#[test]
fn a_loop_pass_need_not_keep_its_manager_s_analyses() {
    let (outcome, after) =
        run("loop-mssa(indvars,drop-stores,licm,indvars),verify<memoryssa>,verify<scalar-evolution>", COUNT);
    outcome.unwrap();
    // With the store gone, LICM moves the load to its one use.
    assert!(after.find("load").unwrap() > after.find("exit:").unwrap(), "{after}");
}

#[test]
fn no_pass_of_llvm_s_gets_the_invalid_ir_that_one_has_left() {
    // `verify` and the inliner are required passes, and the first would end the process.
    for (text, culprit) in [
        ("drop-terminators,always-inline,verify", "drop-terminators"),
        ("function(drop-terminators,verify,loop-mssa(licm))", "drop-terminators"),
        ("function(if-changed(drop-terminators,verify)),verify", "drop-terminators"),
        ("cgscc(devirt<2>(function(drop-terminators,verify),coro-split,function(verify)))", "drop-terminators"),
        ("drop-header,always-inline,verify", "drop-header"),
        ("function(loop-mssa(use-early,licm),verify)", "use-early"),
        ("steal,verify", "steal"),
        ("hide-badly,verify", "hide-badly"),
    ] {
        let error = run(text, COUNT).0.unwrap_err();
        assert_eq!((error.kind(), error.pass()), (ErrorKind::InvalidIr, Some(culprit)), "{text}");
    }
}

#[test]
fn a_pass_edits_only_what_its_manager_can_follow() {
    assert_refused("no block or edge", || run("split-loop", COUNT));
    assert_refused("only a module pass", || run("erase-helper", COUNT));
    assert_refused("no body but its own", || run("edit-helper", COUNT));
    assert_refused("inside `cgscc", || run("cgscc(call-count)", COUNT));
    run("function(call-count)", COUNT).0.unwrap();
}
