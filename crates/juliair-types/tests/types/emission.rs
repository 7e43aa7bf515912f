use juliair_core::{PassManager, Runtime, verify_module};
use juliair_types::inkwell::IntPredicate;
use juliair_types::inkwell::context::Context;
use juliair_types::inkwell::targets::TargetData;
use juliair_types::{Access, Assembly, Convention, Error, ErrorKind, FunctionBuilder, Lowering, Types};

use crate::types;

/// The module of one function, once it is verified and simplified.
fn emit(
    julia: &str,
    convention: Convention,
    [arguments, result]: [&str; 2],
    body: impl for<'t> FnOnce(&'t Types, &FunctionBuilder<'_, 't, '_>) -> Result<(), Error>,
) -> Result<String, Error> {
    let (types, context) = (types(julia), Context::create());
    let (lowering, module) = (Lowering::new(&types, &context), context.create_module("test"));
    module.set_data_layout(&TargetData::create("e-i64:64").get_data_layout());
    let arguments: Vec<_> = arguments.split_whitespace().map(|text| types.parse(text).unwrap()).collect();
    body(&types, &lowering.define(&module, "f", &arguments, types.parse(result)?, convention)?)?;
    verify_module(&module).unwrap();
    PassManager::new(&Runtime::new(types.dialect())).add_llvm("instsimplify").run(&module).unwrap();
    Ok(module.to_string())
}

#[track_caller]
fn assert_in_order(output: &str, expected: &[&str]) {
    let mut rest = output;
    for text in expected {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("`{text}` is missing or misplaced in\n{output}")).1;
    }
}

#[test]
fn references_come_from_and_go_to_the_arrays_of_roots() -> Result<(), Error> {
    let ty = "Tuple{Int8,Pair{String,Symbol}}";
    let output = emit("1.12", Convention::Specialized, [ty, ty], |_, f| f.ret(f.argument(0)))?;
    let loads = ["load i8, ptr addrspace(11) %3", "load ptr addrspace(10), ptr %4", "ptr addrspace(10), ptr %4, i32 1"];
    assert_in_order(&output, &loads);
    assert_in_order(&output, &["store { i8, [2 x ptr addrspace(10)] }", "ptr %0", "ptr %1, align 8", "ptr %1, i32 1"]);
    assert!(!output.contains("load ptr addrspace(10), ptr addrspace(11)"));

    let output = emit("1.10", Convention::Specialized, [ty, ty], |_, f| f.ret(f.argument(0)))?;
    assert_in_order(&output, &["load { i8, [2 x ptr addrspace(10)] }, ptr addrspace(11) %3"]);
    Ok(())
}

#[test]
fn a_member_of_a_union_is_returned_with_its_selector() -> Result<(), Error> {
    let signature = ["Int32 String", "Union{Int32,Nothing,String}"];
    let member = |text: &'static str, argument: usize| {
        emit("1.12", Convention::Specialized, signature, |types, f| {
            f.ret_member(types.parse(text)?, f.argument(argument))
        })
    };
    assert_in_order(&member("Nothing", 2)?, &["ret { ptr addrspace(10), i8 } { ptr addrspace(10) null, i8 1 }"]);
    assert_in_order(&member("Int32", 0)?, &["store i32 %2, ptr %0, align 4", "null, i8 2 }"]);
    assert_in_order(&member("String", 1)?, &["ptr addrspace(10) %3, 0", "i8 -128, 1"]);
    for (text, argument) in [("Int8", 0), ("Int32", 1), ("Union{Int32,String}", 1)] {
        assert_eq!(member(text, argument).unwrap_err().kind(), ErrorKind::Emission, "{text}");
    }
    Ok(())
}

#[test]
fn pointers_are_indexed_moved_compared_and_cast() -> Result<(), Error> {
    let signature = ["Core.LLVMPtr{Float32,1} Core.LLVMPtr{Float32,1} Int", "Int"];
    let output = emit("1.12", Convention::Llvmcall, signature, |types, f| {
        let (at, first, second, count) =
            (f.emitter(), f.pointer(0)?, f.pointer(1)?, f.argument(2).unwrap().into_int_value());
        at.assume(at.compare(IntPredicate::ULT, first, second)?)?;
        let value = at.load(at.offset(first, count)?, count, Access::aligned(4).volatile())?.unwrap();
        let generic = at.cast(second, types.parse("Core.LLVMPtr{Float32,0}")?)?;
        at.store(at.pointer_to(generic.ty(), at.address(generic)?)?, count, value, Access::default())?;
        f.ret(Some(at.distance(first, second)?.into()))
    })?;
    let expected = [
        "icmp ult ptr addrspace(1) %0, %1",
        "@llvm.assume",
        "getelementptr i8, ptr addrspace(1) %0, i64 %2",
        "getelementptr float, ptr addrspace(1)",
        "load volatile float",
        "align 4",
        "addrspacecast ptr addrspace(1) %1 to ptr",
        "store float",
        "align 1",
        "ptrtoint ptr addrspace(1) %1",
        "ptrtoint ptr addrspace(1) %0",
        "sub i64",
    ];
    assert_in_order(&output, &expected);
    Ok(())
}

#[test]
fn assembly_is_typed_by_julia_types() -> Result<(), Error> {
    let call = |result: &'static str, constraints| {
        emit("1.12", Convention::Llvmcall, ["Int32", result], |types, f| {
            let assembly = Assembly::new("op $0", constraints).with_side_effects();
            f.ret(f.emitter().asm_call(
                assembly,
                &[(types.parse("Int32")?, f.argument(0).unwrap())],
                types.parse(result)?,
            )?)
        })
    };
    assert_in_order(&call("Nothing", "r,~{memory}")?, &["call void asm sideeffect \"op $0\", \"r,~{memory}\"(i32 %0)"]);
    for malformed in ["r,=r", "=r,{", "=r,5"] {
        assert!(call("Int", malformed).unwrap_err().to_string().contains("malformed"), "{malformed}");
    }
    assert_in_order(&call("Tuple{Int}", "=r,r")?, &["call i64 asm", "ret [1 x i64]"]);
    assert_in_order(&call("Tuple{Int,Int}", "=r,=r,r")?, &["call { i64, i64 } asm", "ret [2 x i64]"]);
    assert_eq!(call("Int", "=r,r,r").unwrap_err().kind(), ErrorKind::Emission);
    assert_eq!(call("String", "=r,r").unwrap_err().kind(), ErrorKind::Boxed);
    Ok(())
}

#[test]
fn a_function_that_never_returns_can_trap() -> Result<(), Error> {
    let output = emit("1.12", Convention::Specialized, ["Bool", "Union{}"], |_, f| {
        f.emitter().assume(f.argument(0).unwrap().into_int_value())?;
        f.emitter().trap()?;
        f.ret(None)
    })?;
    assert_in_order(&output, &["icmp ne i8 %1, 0", "call void @llvm.trap()", "unreachable", "noreturn"]);
    Ok(())
}

#[test]
fn operands_that_do_not_fit_emit_nothing() -> Result<(), Error> {
    emit("1.12", Convention::Llvmcall, ["Core.LLVMPtr{Int8,1} Int", "Int"], |types, f| {
        let (at, pointer, number) = (f.emitter(), f.pointer(0)?, f.argument(1).unwrap().into_int_value());
        let other_space = at.pointer_to(types.parse("Core.LLVMPtr{Int8,3}")?, number.get_type().const_zero())?;
        let failures = [
            f.ret(None),
            f.ret(f.argument(0)),
            f.pointer(1).map(drop),
            f.pointer(2).map(drop),
            at.store(pointer, number, number, Access::default()),
            at.load(pointer, number, Access::aligned(3)).map(drop),
            at.distance(pointer, other_space).map(drop),
            at.cast(pointer, types.parse("Ptr{Int8}")?).map(drop),
            at.assume(number),
        ];
        assert_eq!(failures.map(|failure| failure.unwrap_err().kind()), [ErrorKind::Emission; 9]);
        assert_eq!(f.function().get_first_basic_block().unwrap().get_first_instruction(), None);
        f.ret(f.argument(1))
    })
    .map(drop)
}

#[test]
fn a_call_gets_the_convention_of_its_callee() -> Result<(), Error> {
    let output = emit("1.12", Convention::Specialized, ["Int8", "Int8"], |_, f| {
        let arguments: Vec<_> = f.function().get_param_iter().map(Into::into).collect();
        let call = f.builder().build_call(f.function(), &arguments, "")?;
        f.signature().annotate_call(call);
        f.ret(call.try_as_basic_value().basic())
    })?;
    assert_in_order(&output, &["call swiftcc i8 @f(ptr nonnull swiftself %0, i8 signext %1)"]);
    Ok(())
}

#[test]
fn a_data_layout_that_misplaces_fields_or_elements_is_refused() {
    // The tests' layout aligns `i128` as Julia 1.10 does.
    let pass = |julia, ty| emit(julia, Convention::Specialized, [ty, ty], |_, f| f.ret(f.argument(0)));
    assert!(pass("1.10", "Tuple{Int8,Int128}").is_ok() && pass("1.12", "Int128").is_ok());
    let error = pass("1.12", "Tuple{Int8,Int128}").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Target);
    assert!(error.to_string().contains("the offset is 16 in Julia and 8 in LLVM"), "{error}");

    let index = |julia| {
        emit(julia, Convention::Llvmcall, ["Core.LLVMPtr{Tuple{Int128,Int8},1} Int", "Nothing"], |_, f| {
            f.emitter().load(f.pointer(0)?, f.argument(1).unwrap().into_int_value(), Access::aligned(8))?;
            f.ret(None)
        })
    };
    assert!(index("1.10").is_ok());
    assert_eq!(index("1.12").unwrap_err().kind(), ErrorKind::Target);
}

#[test]
fn nothing_of_another_context_or_function_is_emitted() {
    let (types, context, foreign) = (types("1.12"), Context::create(), Context::create());
    let (lowering, module) = (Lowering::new(&types, &context), context.create_module("test"));
    module.set_data_layout(&TargetData::create("e-i64:64").get_data_layout());
    let [pointer, int] = ["Core.LLVMPtr{Int,1}", "Int"].map(|text| types.parse(text).unwrap());
    let [first, second] =
        ["f", "g"].map(|name| lowering.define(&module, name, &[pointer, int], int, Convention::Llvmcall).unwrap());
    let (emitter, index) = (first.emitter(), context.i64_type().const_zero());
    let mistakes = [
        emitter.load(first.pointer(0).unwrap(), foreign.i64_type().const_zero(), Access::default()).err(),
        emitter.load(second.pointer(0).unwrap(), index, Access::default()).err(),
        emitter.pointer_to(pointer, foreign.i64_type().const_zero()).err(),
        emitter.assume(foreign.bool_type().const_zero()).err(),
        first.ret(second.argument(1)).err(),
    ];
    assert_eq!(mistakes.map(|mistake| mistake.map(|error| error.kind())), [Some(ErrorKind::Emission); 5]);
    assert_eq!(first.function().get_first_basic_block().unwrap().get_first_instruction(), None);
}
