//! Programs run on a collector that moves every object, and in constant space where they should.

mod heap;

use heap::Thread;
use juliair_gc::inkwell::OptimizationLevel;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{LowerGc, PassManager, Runtime};
use test_support::parse;

/// `pair` makes an object of a number and a reference, `number` reads the number, and `collect` moves everything.
const PRELUDE: &str = r#"
declare OBJECT @julia.gc_alloc_obj(ptr, i64, ptr)
declare void @collect(ptr)
declare i64 @add_up(ptr, ptr, i64)

define internal OBJECT @pair(THREAD, i64 %number, OBJECT %rest) alwaysinline {
  %pair = call OBJECT @julia.gc_alloc_obj(ptr null, i64 16, ptr inttoptr (i64 4 to ptr))
  %first = addrspacecast OBJECT %pair to FIELD
  %second = getelementptr i8, FIELD %first, i64 8
  %twice = shl i64 %number, 1
  %immediate = or i64 %twice, 1
  store i64 %immediate, FIELD %first
  store OBJECT %rest, FIELD %second
  ret OBJECT %pair
}
define internal i64 @number(OBJECT %pair) "gc-leaf-function" {
  %first = addrspacecast OBJECT %pair to FIELD
  %immediate = load i64, FIELD %first
  %number = lshr i64 %immediate, 1
  ret i64 %number
}
"#;

/// Calls `i64 main(ptr thread, i64 input)` of `program`.
fn run(program: &str, lowering: LowerGc, input: u64) -> (u64, Thread) {
    let text = [PRELUDE, program].concat().replace("THREAD", r#"ptr "gc-thread" %thread"#);
    let text = text.replace("OBJECT", "ptr addrspace(10)").replace("FIELD", "ptr addrspace(11)");
    let (context, runtime) = (Context::create(), Runtime::custom(heap::collector()).unwrap());
    let module = parse(&context, &text);
    // With summaries, these programs would have no objects left to move.
    let lowering = lowering.without_summaries().checked();
    lowering.add_to(PassManager::new(&runtime)).add_llvm("default<O2>").run(&module).unwrap();
    let engine = module.create_jit_execution_engine(OptimizationLevel::Default).unwrap();
    for (name, address) in
        [("allocate", heap::allocate as *const ()), ("collect", heap::collect as _), ("add_up", heap::add_up as _)]
    {
        module.get_function(name).inspect(|function| engine.add_global_mapping(function, address.addr()));
    }
    let thread = Thread::new();
    // SAFETY: this is the signature of `main`.
    let result = unsafe {
        engine.get_function::<unsafe extern "C" fn(*const Thread, u64) -> u64>("main").unwrap().call(&thread, input)
    };
    assert!(thread.frames.is_empty());
    (result, thread)
}

fn both_lowerings() -> [LowerGc; 2] {
    [LowerGc::default(), LowerGc::default().unoptimized()]
}

/// `MARK` and `CONVENTION` say how the calls are guaranteed.
const MUTUAL_TAIL_CALLS: &str = "
define CONVENTION i64 @NAME(THREAD, OBJECT %counter, i64 %left) noinline {
  %count = call i64 @number(OBJECT %counter)
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %again
done:
  ret i64 %count
again:
  %more = add i64 %count, STEP
  %next = call OBJECT @pair(ptr %thread, i64 %more, OBJECT null)
  %fewer = sub i64 %left, 1
  %result = MARK call CONVENTION i64 @OTHER(ptr %thread, OBJECT %next, i64 %fewer)
  ret i64 %result
}";

#[test]
fn a_hundred_million_tail_calls_that_pass_new_objects_take_constant_space() {
    for (mark, convention, calls) in [("musttail", "", 100_000_000), ("tail", "tailcc", 1_000_000)] {
        let function =
            |name, other, step| MUTUAL_TAIL_CALLS.replace("NAME", name).replace("OTHER", other).replace("STEP", step);
        let main = "define i64 @main(THREAD, i64 %calls) {
            %zero = call OBJECT @pair(ptr %thread, i64 0, OBJECT null)
            %result = call CONVENTION i64 @ping(ptr %thread, OBJECT %zero, i64 %calls)
            ret i64 %result }";
        let program = [function("ping", "pong", "1"), function("pong", "ping", "2"), main.to_owned()].concat();
        let (result, thread) =
            run(&program.replace("MARK", mark).replace("CONVENTION", convention), LowerGc::default(), calls);
        assert_eq!(result, calls / 2 * 3);
        assert!(thread.collections.get() as u64 > calls / 2000);
        assert_eq!(thread.most_live.get(), 0);
        let (highest, lowest) = thread.stack.get();
        assert!(highest - lowest < 1024, "the stack grew by {} bytes", highest - lowest);
    }
}

/// Each cell of the stream leads to the next, so a root for its head would keep them all.
const STREAM: &str = "
define OBJECT @force(THREAD, OBJECT %cell) noinline {
  %number = call i64 @number(OBJECT %cell)
  %more = add i64 %number, 1
  %next = call OBJECT @pair(ptr %thread, i64 %more, OBJECT null)
  %first = addrspacecast OBJECT %cell to FIELD
  %second = getelementptr i8, FIELD %first, i64 8
  store OBJECT %next, FIELD %second
  ret OBJECT %next
}
define i64 @walk(THREAD, OBJECT %head, OBJECT %other, i64 %length) noinline {
entry:
  call void @collect(ptr %thread)
  %start = call i64 @number(OBJECT %head)
  br label %loop
loop:
  %cell = phi OBJECT [ %head, %entry ], [ %next, %loop ]
  %next = call OBJECT @force(ptr %thread, OBJECT %cell)
  %number = call i64 @number(OBJECT %next)
  %goes_on = icmp ult i64 %number, %length
  br i1 %goes_on, label %loop, label %done
done:
  %extra = call i64 @number(OBJECT %other)
  %sum = add i64 %number, %extra
  %all = add i64 %sum, %start
  ret i64 %all
}
define i64 @main(THREAD, i64 %length) {
  %other = call OBJECT @pair(ptr %thread, i64 7, OBJECT null)
  %head = call OBJECT @pair(ptr %thread, i64 0, OBJECT null)
  %result = call i64 @walk(ptr %thread, OBJECT %head, OBJECT %other, i64 %length)
  ret i64 %result
}";

#[test]
fn a_loop_over_a_stream_that_is_an_argument_takes_constant_space() {
    for lowering in both_lowerings() {
        let (result, thread) = run(STREAM, lowering, 9_000_000);
        assert_eq!((result, thread.most_live.get()), (9_000_007, 6));
    }
}

/// Turn `i` makes `i` arguments in a dynamic `alloca`, which the next turn's takes the place of.
const VARIABLE_ARGUMENTS: &str = "
define i64 @main(THREAD, i64 %turns) {
entry:
  br label %turn
turn:
  %count = phi i64 [ 1, %entry ], [ %more, %call ]
  %total = phi i64 [ 0, %entry ], [ %new_total, %call ]
  %saved = call ptr @llvm.stacksave.p0()
  %arguments = alloca OBJECT, i64 %count
  br label %fill
fill:
  %index = phi i64 [ 0, %turn ], [ %filled, %fill ]
  %filled = add i64 %index, 1
  %argument = call OBJECT @pair(ptr %thread, i64 %filled, OBJECT null)
  %place = getelementptr OBJECT, ptr %arguments, i64 %index
  store OBJECT %argument, ptr %place
  call void @collect(ptr %thread)
  %is_full = icmp eq i64 %filled, %count
  br i1 %is_full, label %call, label %fill
call:
  %sum = call i64 @add_up(ptr %thread, ptr %arguments, i64 %count)
  call void @llvm.stackrestore.p0(ptr %saved)
  call void @collect(ptr %thread)
  %new_total = add i64 %total, %sum
  %more = add i64 %count, 1
  %is_last = icmp eq i64 %count, %turns
  br i1 %is_last, label %done, label %turn
done:
  ret i64 %new_total
}
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)";

#[test]
fn a_number_of_arguments_that_is_known_only_at_run_time_moves() {
    for lowering in both_lowerings() {
        let (result, thread) = run(VARIABLE_ARGUMENTS, lowering, 20);
        assert_eq!((result, thread.most_live.get()), ((1..=20).map(|count| count * (count + 1) / 2).sum::<u64>(), 60));
    }
}

#[test]
fn more_live_objects_than_the_budget_of_stores_allows_move() {
    const OBJECTS: u64 = 400;
    let make = |index| format!("%o{index} = call OBJECT @pair(ptr %thread, i64 {index}, OBJECT null)\n");
    let add = |index| {
        format!("%n{index} = call i64 @number(OBJECT %o{index})\n%s{} = add i64 %s{index}, %n{index}\n", index + 1)
    };
    // Without `volatile` nothing would need the objects in memory.
    let keep = |index| format!("store volatile OBJECT %o{index}, ptr %variable\n");
    let each = |line: &dyn Fn(u64) -> String| (0..OBJECTS).map(line).collect::<String>();
    let program = format!(
        "define i64 @main(THREAD, i64 %s0) {{\n%variable = alloca OBJECT\n{}call void @collect(ptr %thread)\n{}{}ret i64 %s{OBJECTS}\n}}",
        each(&make),
        each(&keep),
        each(&add),
    );
    assert_eq!(run(&program, LowerGc::default(), 0).0, (0..OBJECTS).sum::<u64>());
}
