//! Julia calls functions that are emitted here, and loads what the export script writes.

use std::fs;

use juliair_types::inkwell::IntPredicate;
use juliair_types::inkwell::context::Context;
use juliair_types::{Access, Assembly, Convention, Error, Lowering, Types, Version};

use crate::julia;

#[test]
fn julia_calls_emitted_functions() -> Result<(), Error> {
    let types = Types::from_json(&julia("julia/export-types.jl", &["--using=Dates".as_ref(), "Date".as_ref()], ""))?;
    let context = Context::create();
    let (lowering, module) = (Lowering::new(&types, &context), context.create_module("emitted"));
    let [int, nothing, pair, date] =
        ["Int", "Nothing", "Tuple{Int,Int}", "Date"].map(|text| types.parse(text).unwrap());
    let sample = types.parse("struct Sample; tag::Int8; extra::Union{Nothing,Float32}; day::Date; end")?;
    let [samples, dates] = ["Sample", "Date"].map(|it| types.parse(&format!("Core.LLVMPtr{{{it},0}}")).unwrap());
    let zero = context.i64_type().const_zero();

    // Swaps the sample at an index for another, and returns the old one.
    let swap = lowering.define(&module, "swap", &[samples, nothing, int, sample], sample, Convention::Llvmcall)?;
    let (at, index) = (swap.emitter(), swap.argument(2).unwrap().into_int_value());
    at.assume(swap.builder().build_int_compare(IntPredicate::SGE, index, zero, "")?)?;
    let old = at.load(swap.pointer(0)?, index, Access::aligned(8).volatile())?;
    at.store(swap.pointer(0)?, index, swap.argument(3).unwrap(), Access::aligned(8))?;
    swap.ret(old)?;

    // Reads a field by the offset that we compute.
    let day = lowering.define(&module, "day", &[samples], date, Convention::Llvmcall)?;
    let offset = context.i64_type().const_int(sample.layout()?.field(2).unwrap().offset(), false);
    let field = day.emitter().cast(day.emitter().offset(day.pointer(0)?, offset)?, dates)?;
    day.ret(day.emitter().load(field, zero, Access::default())?)?;

    // The constraints alone exchange the values, on any machine.
    let flip = lowering.define(&module, "flip", &[int, int], pair, Convention::Llvmcall)?;
    let operands = [0, 1].map(|index| (int, flip.argument(index).unwrap()));
    flip.ret(flip.emitter().asm_call(Assembly::new("", "=r,=r,1,0"), &operands, pair)?)?;
    juliair_core::verify_module(&module).unwrap();

    // Julia's LLVM is older, and does not know all attributes of our intrinsics.
    let text = module.to_string();
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with("attributes #")).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, lines.join("\n")).unwrap();
    let flags = if types.dialect().version() < Version::V1_12 { "--opaque-pointers" } else { "" };
    assert_eq!(
        julia("tests/julia/call.jl", &[file.path().as_os_str()], flags),
        "2 1.5 2024-02-29 9 nothing 1999-12-31 (4, 3)\n"
    );
    Ok(())
}
