//! The text of values, which is made without a walk of their module.

use juliair_core::inkwell::context::Context;
use juliair_core::ir::{Builder, Function, Kind};
use juliair_core::{
    Changed, Error, FunctionPass, Pass, PassContext, PassInfo, PassManager, RemarkKind, inspect, parse_module,
};

use crate::runtime;

const UNNAMED: &str = "
    %0 = type { i8 }
    @0 = global i8 0
    @1 = global i8 0
    define i8 @f(i8) {
      %2 = load %0, ptr @1
      %3 = add i8 %0, 1
      ret i8 %3
    }";

#[test]
fn unnamed_values_globals_and_types_have_the_module_s_numbers() {
    let context = Context::create();
    let printed = inspect(&parse_module(&context, UNNAMED, "test").unwrap(), &runtime(), |cx| {
        let function = cx.module().function("f").unwrap();
        let values = function.parameters().chain(function.instructions().map(|inst| inst.value()));
        values.map(|value| value.to_string()).collect::<Vec<_>>()
    });
    assert_eq!(printed, ["i8 %0", "%2 = load %0, ptr @1, align 1", "%3 = add i8 %0, 1", "ret i8 %3"]);
}

struct FreezeSums;

impl Pass for FreezeSums {
    const INFO: PassInfo = PassInfo::new("freeze-sums", "For tests");
}

impl FunctionPass for FreezeSums {
    fn run<'ir>(&self, function: Function<'ir>, cx: &PassContext<'ir>) -> Result<Changed, Error> {
        let sum = function.instructions().find(|inst| inst.kind() == Kind::Add).unwrap();
        let report = || cx.remark(RemarkKind::Passed, c"sums", "Sum", sum, |remark| remark.text(sum.to_string()));
        report();
        sum.set_operand(0, Builder::before(sum).freeze(sum.operand(0)));
        report();
        Ok(Changed::Instructions)
    }
}

#[test]
fn a_remark_numbers_a_value_that_is_newer_than_the_last_one() {
    let context = Context::create();
    let manager = PassManager::new(&runtime()).add(FreezeSums).keeping_remarks("sums");
    let report = manager.run(&parse_module(&context, UNNAMED, "test").unwrap()).unwrap();
    let messages: Vec<_> = report.kept_remarks().iter().map(|remark| remark.message()).collect();
    assert_eq!(messages, ["%3 = add i8 %0, 1", "%4 = add i8 %3, 1"]);
}
