use juliair_atomics::ErrorKind;
use juliair_atomics::inkwell::context::Context;
use juliair_core::ir::llvm_major_version;
use test_support::IrText;

use crate::{execute, lowered, run};

const PASS: &str = "jl-expand-atomic-modify";

/// `@test` modifies `@cell` by `@operation`, whose body is given, and returns the old value. With
/// an argument of -1 it only reads the cell. Values of `ty` are 64 bits wide.
fn program(ty: &str, initial: u64, body: &str) -> String {
    format!(
        "declare {{ {ty}, {ty} }} @julia.atomicmodify.any(ptr, ptr, i8, i8, ...)
        declare i64 @llvm.smax.i64(i64, i64)  declare i64 @llvm.smin.i64(i64, i64)
        declare i64 @llvm.umax.i64(i64, i64)  declare i64 @llvm.umin.i64(i64, i64)
        declare i64 @llvm.usub.sat.i64(i64, i64)
        declare double @llvm.maxnum.f64(double, double)  declare double @llvm.minnum.f64(double, double)
        declare double @llvm.maximum.f64(double, double)  declare double @llvm.minimum.f64(double, double)
        @cell = global i64 {initial}, align 8
        @wrong_results = global i64 0
        define {ty} @operation({ty} %old, {ty} %x) {{ {body} ret {ty} %new }}
        define i64 @test(i64 %argument) {{
          switch i64 %argument, label %modify [ i64 -1, label %read ]
        read:
          %now = load atomic i64, ptr @cell seq_cst, align 8
          %wrong = load i64, ptr @wrong_results
          %spoilt = add i64 %now, %wrong
          ret i64 %spoilt
        modify:
          %x = bitcast i64 %argument to {ty}
          %pair = call {{ {ty}, {ty} }} (ptr, ptr, i8, i8, ...) @julia.atomicmodify.any(ptr align 8 @cell, ptr @operation, i8 7, i8 1, {ty} %x)
          %old = extractvalue {{ {ty}, {ty} }} %pair, 0
          %new = extractvalue {{ {ty}, {ty} }} %pair, 1
          %again = call {ty} @operation({ty} %old, {ty} %x)
          %new_bits = bitcast {ty} %new to i64
          %again_bits = bitcast {ty} %again to i64
          %differs = icmp ne i64 %new_bits, %again_bits
          %count = zext i1 %differs to i64
          atomicrmw add ptr @wrong_results, i64 %count monotonic
          %old_bits = bitcast {ty} %old to i64
          ret i64 %old_bits
        }}"
    )
}

/// Runs the modification from several threads. Each step turns its old value into a new one, and no
/// step is lost exactly if the initial and new values are, as a bag, the old and final ones.
fn contend(ty: &str, body: &str, lowering: &str, encode: fn(u64) -> u64, model: impl Fn(u64, u64) -> u64) {
    const THREADS: u64 = 4;
    const STEPS: u64 = 5_000;
    let initial = encode(3 * STEPS);
    let context = Context::create();
    let module = lowered(&context, "1.13", PASS, &program(ty, initial, body)).unwrap();
    module.to_string().has_in_order(&["modify:", lowering]);
    execute(&module, |test| {
        let start = std::sync::Barrier::new(THREADS as usize);
        let steps: Vec<(u64, u64)> = std::thread::scope(|scope| {
            let work = |thread: u64| {
                start.wait();
                (0..STEPS).map(|step| encode(step * THREADS + thread + 1)).map(|x| (test(x), x)).collect::<Vec<_>>()
            };
            let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        let mut written: Vec<_> = steps.iter().map(|&(old, x)| model(old, x)).chain([initial]).collect();
        let mut read: Vec<_> = steps.iter().map(|&(old, _)| old).chain([test(u64::MAX)]).collect();
        written.sort_unstable();
        read.sort_unstable();
        assert!(written == read, "`{body}` lost a step or returned a wrong value");
    });
}

fn native_since(llvm: u32, operation: &'static str) -> &'static str {
    if llvm_major_version() >= llvm { operation } else { "cmpxchg" }
}

#[test]
fn integer_operations_are_atomic_under_contention() {
    let check = |body: &str, lowering: &str, model: fn(u64, u64) -> u64| contend("i64", body, lowering, |x| x, model);
    let intrinsic = |name: &str| format!("%new = call i64 @llvm.{name}.i64(i64 %old, i64 %x)");
    check("%new = add i64 %x, %old", "atomicrmw add", u64::wrapping_add);
    check("%new = sub i64 %old, %x", "atomicrmw sub", u64::wrapping_sub);
    check("%new = and i64 %old, %x", "atomicrmw and", |old, x| old & x);
    check("%new = or i64 %old, %x", "atomicrmw or", |old, x| old | x);
    check("%new = xor i64 %old, %x", "atomicrmw xor", |old, x| old ^ x);
    check("%both = and i64 %old, %x  %new = xor i64 -1, %both", "atomicrmw nand", |old, x| !(old & x));
    check("%new = mul i64 %x, 3", "atomicrmw xchg", |_, x| x * 3);
    check(&intrinsic("smax"), "atomicrmw max", u64::max);
    check(&intrinsic("smin"), "atomicrmw min", u64::min);
    check(&intrinsic("umax"), "atomicrmw umax", u64::max);
    check(&intrinsic("umin"), "atomicrmw umin", u64::min);
    check(&intrinsic("usub.sat"), native_since(20, "atomicrmw usub_sat"), u64::saturating_sub);
    check("%new = sub i64 %x, %old", "cmpxchg", |old, x| x.wrapping_sub(old));
    check("%thrice = mul i64 %old, 3  %new = add i64 %thrice, %x", "cmpxchg", |old, x| {
        old.wrapping_mul(3).wrapping_add(x)
    });
}

#[test]
fn floating_point_operations_are_atomic_under_contention() {
    let check = |body: &str, lowering: &str, model: fn(f64, f64) -> f64| {
        let on_bits = |old, x| model(f64::from_bits(old), f64::from_bits(x)).to_bits();
        contend("double", body, lowering, |x| (x as f64).to_bits(), on_bits);
    };
    let intrinsic = |name: &str| format!("%new = call double @llvm.{name}.f64(double %x, double %old)");
    check("%new = fadd double %x, %old", "atomicrmw fadd", |old, x| old + x);
    check("%new = fsub double %old, %x", "atomicrmw fsub", |old, x| old - x);
    check(&intrinsic("maxnum"), "atomicrmw fmax", f64::max);
    check(&intrinsic("minnum"), "atomicrmw fmin", f64::min);
    check(&intrinsic("maximum"), native_since(21, "atomicrmw fmaximum"), f64::max);
    check(&intrinsic("minimum"), native_since(21, "atomicrmw fminimum"), f64::min);
    check("%new = fsub double %x, %old", "cmpxchg", |old, x| x - old);
}

#[test]
fn the_exchange_follows_all_else_that_the_operation_does() {
    let body = "%new = add i64 %old, %x
                switch i64 %x, label %fine [ i64 0, label %refuse ]
                refuse: call void @throw()  unreachable
                fine: call void @log()";
    let source = program("i64", 0, body) + "declare void @throw() declare void @log()";
    run("1.13", PASS, &source).unwrap().has_in_order(&["modify:", "@log()", "atomicrmw add ptr @cell", "= add i64"]);
}

#[test]
fn the_old_value_may_be_passed_on_three_times() {
    let chain = |links: usize| {
        let link = |index| {
            format!(
                "define i64 @link{index}(i64 %x, i64 %old) {{ %new = call i64 @link{}(i64 %x, i64 %old) ret i64 %new }}",
                index - 1
            )
        };
        let last = "define i64 @link1(i64 %x, i64 %old) { %new = sub i64 %old, %x  ret i64 %new }";
        let first = program("i64", 0, &format!("%new = call i64 @link{links}(i64 %x, i64 %old)"));
        run("1.13", PASS, &(first + last + &(2..=links).map(link).collect::<String>())).unwrap()
    };
    chain(3).has("atomicrmw sub");
    chain(4).has("cmpxchg");
}

#[test]
fn an_operation_that_must_not_be_inlined_is_called() {
    let plus = program("i64", 0, "%new = add i64 %old, %x");
    let nested = "call { i64, i64 } (ptr, ptr, i8, i8, ...) @julia.atomicmodify.any(ptr align 8 null, ptr @operation, i8 2, i8 0, i64 1)";
    for source in [
        plus.replace("define i64 @operation", "define weak i64 @operation"),
        plus.replace("%new = add", &format!("{nested} %new = add")),
    ] {
        let output = run("1.13", PASS, &source).unwrap();
        output.has_in_order(&["modify:", "call i64 @operation(i64 %loaded", "cmpxchg"]);
        assert!(!output.contains("...) @julia.atomicmodify"));
    }
}

#[test]
fn the_scope_and_ordering_are_kept_and_older_dialects_left_alone() {
    let source = program("i64", 0, "%new = mul i64 %old, %x").replace("i8 7, i8 1", "i8 6, i8 0");
    run("1.13", PASS, &source).unwrap().has("syncscope(\"singlethread\") acq_rel acquire, align 8");
    assert!(run("1.12", PASS, &source).unwrap().contains("...) @julia.atomicmodify"));
}

#[test]
fn an_unordered_modification_is_monotonic() {
    let lower = |body| run("1.13", PASS, &program("i64", 0, body).replace("i8 7, i8 1", "i8 1, i8 1")).unwrap();
    lower("%new = add i64 %old, %x").has("atomicrmw add ptr @cell, i64 %x monotonic");
    lower("%new = mul i64 %old, %x").has_in_order(&["cmpxchg ptr @cell", "monotonic monotonic"]);
}

#[test]
fn what_atomicrmw_cannot_stand_for_becomes_a_loop() {
    let [one, two, three] = [1.0, 2.0, 3.0].map(f64::to_bits);
    let cases = [
        (program("double", one, "").replace("ret double %new", "ret double %old"), one),
        (program("double", one, "%new = fadd double %old, %x").replace("%argument) {", "%argument) strictfp {"), three),
    ];
    for (source, expected) in cases {
        let context = Context::create();
        let module = lowered(&context, "1.13", PASS, &source).unwrap();
        module.to_string().has_in_order(&["modify:", "cmpxchg"]);
        execute(&module, |test| assert_eq!([test(two), test(u64::MAX)], [one, expected]));
    }
}

#[test]
fn an_optnone_function_is_lowered_too() {
    let source = program("i64", 0, "%new = add i64 %old, %x").replace("%argument) {", "%argument) noinline optnone {");
    run("1.13", PASS, &source).unwrap().has("atomicrmw add ptr @cell");
}

#[test]
fn what_cannot_be_lowered_is_refused_before_anything_changes() {
    let times = program("i64", 0, "%new = mul i64 %old, %x");
    let cases = [
        (times.replace("ptr @operation, i8", "ptr null, i8"), "not a function"),
        (times.replace("i8 1, i64 %x", "i8 1, i32 0"), "does not fit"),
        (times.replace("i8 7,", "i8 3,"), "ordering"),
        (times.replace("i8 7, i8 1", "i8 7, i8 200"), "scope"),
        (times.replace("ptr align 8 @cell", "ptr @cell"), "no alignment"),
        (program("<2 x i32>", 0, "%new = add <2 x i32> %old, %x"), "not integers"),
    ];
    for (source, cause) in cases {
        let error = run("1.13", PASS, &source).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::AtomicModify);
        assert!(error.message().contains(cause), "{error}");
    }
}
