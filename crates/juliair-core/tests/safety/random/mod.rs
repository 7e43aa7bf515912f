//! Random calls of every public method of the handles, with random arguments, from each kind of scope.

mod edits;

use std::sync::Mutex;

use juliair_core::inkwell::context::Context;
use juliair_core::ir::Function;
use juliair_core::{
    Changed, ErrorKind, Format, PassContext, Registry, inspect, parse_module, try_write_module, verify_module,
};

use self::edits::Editor;
use crate::{pass, pipeline, runtime};

const MODULE: &str = include_str!("../edited.ll");

/// Each has LLVM's analyses cached before the edits, and uses them afterwards. The empty one is an inspection.
const PIPELINES: [&str; 6] = [
    "",
    "function(require<memoryssa>,require<loops>),edit-module,function(loop-mssa(licm),gvn),always-inline,globaldce",
    "function(require<memoryssa>,require<assumptions>,edit-function,early-cse<memssa>,instcombine),always-inline",
    "function(require<loops>,edit-function,edit-function,loop(indvars),simplifycfg,verify)",
    "function(loop-mssa(licm,indvars,edit-loop,licm,indvars),verify<memoryssa>,dse)",
    "cgscc(function(edit-function,sroa),inline,function-attrs)",
];

/// The state of the run in progress, which its passes take their seeds from.
#[derive(Default)]
struct Tally {
    seed: u64,
    /// How many scopes pass before the one that edits, and then between the others.
    wait: u64,
    calls: u64,
    refusals: u64,
}

static TALLY: Mutex<Tally> = Mutex::new(Tally { seed: 0, wait: 0, calls: 0, refusals: 0 });

fn edit<'ir>(cx: &PassContext<'ir>, own: Option<Function<'ir>>) -> Changed {
    let mut tally = TALLY.lock().unwrap();
    if own.is_some() && tally.wait > 0 {
        tally.wait -= 1;
        return Changed::Nothing;
    }
    let mut editor = Editor::new(cx, own, tally.seed);
    // Most long runs end in invalid IR, and most short ones go on to LLVM's passes.
    for _ in 0..[4, 12, 40, 300][editor.below(4)] {
        tally.calls += 1;
        tally.refusals += u64::from(crate::panic_of(|| editor.step()).is_some());
    }
    editor.read_everything();
    (tally.seed, tally.wait) = (editor.roll(), 4);
    // Whatever was edited.
    Changed::Nothing
}

pass!(EditModule = "edit-module": ModulePass(_: Module, cx) => Ok(edit(cx, None)));
pass!(EditFunction = "edit-function": FunctionPass(function: Function, cx) => Ok(edit(cx, Some(function))));
pass!(EditLoop = "edit-loop": LoopPass(the_loop: Loop, cx) => Ok(edit(cx, Some(the_loop.function()))));

/// `JULIAIR_EDIT_SEEDS=FIRST..END` chooses other seeds, and prints each before it runs.
#[test]
fn random_edits_end_in_valid_ir_or_an_error() {
    let chosen = std::env::var("JULIAIR_EDIT_SEEDS").ok();
    let (first, end) = chosen.as_deref().unwrap_or("0..1000").split_once("..").expect("a range, such as 0..1000");
    let mut registry = Registry::default();
    registry.register::<EditModule, _>().register::<EditFunction, _>().register::<EditLoop, _>();
    let (mut valid, mut invalid) = (0, 0);
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        if chosen.is_some() {
            eprintln!("seed {seed}");
        }
        let text = PIPELINES[seed as usize % PIPELINES.len()];
        let wait = seed / PIPELINES.len() as u64 % if text.contains("edit-loop") { 2 } else { 7 };
        let mut tally = TALLY.lock().unwrap();
        (tally.seed, tally.wait) = (seed, wait);
        drop(tally);

        let context = Context::create();
        let [module, neighbour] = ["edited", "neighbour"].map(|name| parse_module(&context, MODULE, name).unwrap());
        let untouched = neighbour.to_string();
        let outcome = if text.is_empty() {
            inspect(&module, &runtime(), |cx| edit(cx, None));
            verify_module(&module)
        } else {
            pipeline(&registry, text).recording_remarks("edits").run(&module).map(drop)
        };
        match (outcome, try_write_module(&module, Format::Bitcode)) {
            (Ok(()), Ok(_)) => valid += 1,
            (Err(error), Err(_)) if error.kind() == ErrorKind::InvalidIr => invalid += 1,
            // A function without a body is valid, but not as the function of a pass.
            (Err(error), Ok(_)) if error.message().contains("no body any more") => invalid += 1,
            (outcome, written) => panic!("seed {seed}: the run gave {outcome:?}, and the verifier {:?}", written.err()),
        }
        assert!(!juliair_core::write_module(&module, Format::Text).is_empty());
        drop(module);
        assert_eq!(neighbour.to_string(), untouched, "seed {seed}");
    }
    let Tally { calls, refusals, .. } = *TALLY.lock().unwrap();
    println!("{valid} valid modules and {invalid} invalid ones, after {calls} calls of which {refusals} were refused");
    if chosen.is_none() {
        assert!(valid > 100 && invalid > 100 && (calls / 10..calls / 2).contains(&refusals));
    }
}
