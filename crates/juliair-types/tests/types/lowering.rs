use juliair_types::inkwell::context::Context;
use juliair_types::inkwell::types::{AnyType, BasicTypeEnum};
use juliair_types::{Boxed, Convention, ErrorKind, LayoutProperty, Lowering, Passing, Returning, Types, is_ghost_type};

use crate::{llvm, types, types_for};

const DEFINITIONS: &str = "
    struct Mixed; object; number::Int; end
    struct Partial; object; Partial() = new(); end
    struct Flags; a::Bool; b::Bool; end
    struct Wide; tag::Int8; value::Int128; end
    mutable struct Cell; a::Int8; b::Int; end
    mutable struct Shared; @atomic a::Int; end";

fn known(julia: &str) -> Types {
    let types = types(julia);
    types.parse(DEFINITIONS).unwrap();
    types
}

fn printed(ty: Option<BasicTypeEnum<'_>>) -> String {
    ty.map_or("void".to_owned(), |ty| ty.print_to_string().to_string())
}

#[test]
fn each_rule_gives_its_type() {
    for (julia, text, expected) in [
        ("1.12", "Tuple{Int8,Nothing,Float64}", "{ i8, double }"),
        ("1.12", "Tuple{Int8,Nothing,UInt8}", "{ i8, i8 }"),
        ("1.12", "Tuple{Int8,Bool}", "[2 x i8]"),
        ("1.12", "NTuple{3,VecElement{Float16}}", "<3 x half>"),
        ("1.10", "NTuple{2,VecElement{Int128}}", "[2 x i128]"),
        ("1.12", "Tuple{Nothing,Val{1}}", "void"),
        ("1.12", "Union{}", "void"),
        ("1.12", "Type{Union{}}", "void"),
        ("1.10", "Type{Union{}}", "ptr addrspace(10)"),
        ("1.12", "Tuple{Int8,Union{Nothing,Float32}}", "ptr addrspace(10)"),
        ("1.12", "Pair{Ptr{Int},Core.LLVMPtr{Int,3}}", "{ ptr, ptr addrspace(3) }"),
        ("1.11", "Pair{Ptr{Int},Core.BFloat16}", "{ i64, bfloat }"),
        ("1.10", "Some{Union{Int128,Int8}}", "{ i64, i64, i8 }"),
        ("1.12", "Some{Union{Int128,Int8}}", "{ i128, i8 }"),
        ("1.12", "Some{Union{NTuple{8,VecElement{Int32}},Int8}}", "{ [0 x <32 x i8>], i128, i128, i8 }"),
        ("1.12", "MemoryRef{Int}", "{ ptr, ptr addrspace(10) }"),
        ("1.12", "MemoryRef{Union{Int,Nothing}}", "{ i64, ptr addrspace(10) }"),
        ("1.13", "Union", "[2 x ptr addrspace(10)]"),
        ("1.14", "Union", "ptr addrspace(10)"),
    ] {
        let types = types(julia);
        assert_eq!(llvm(&types, types.parse(text).unwrap()), expected, "{text} in {julia}");
    }
}

#[test]
fn the_variants_differ_in_boxes_and_booleans() {
    let (types, context) = (known("1.12"), Context::create());
    let (lowering, ty) = (Lowering::new(&types, &context), |text| types.parse(text).unwrap());
    assert_eq!(lowering.julia_type(ty("Cell"), Boxed::Refuse).unwrap_err().kind(), ErrorKind::Boxed);
    assert_eq!(printed(lowering.julia_type_no_boxing(ty("Cell"), Boxed::Refuse).unwrap()), "{ i8, i64 }");
    assert_eq!(lowering.julia_type_no_boxing(ty("Memory{Int}"), Boxed::Refuse).unwrap_err().kind(), ErrorKind::Boxed);
    assert_eq!(lowering.julia_type_no_boxing(ty("Real"), Boxed::Allow).unwrap_err().kind(), ErrorKind::NoLayout);
    assert_eq!(lowering.julia_type_no_boxing(ty("Shared"), Boxed::Allow).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(printed(lowering.julia_struct_type(ty("Real"), Boxed::Allow).unwrap()), "ptr addrspace(10)");
    assert_eq!(printed(lowering.julia_struct_type(ty("Flags"), Boxed::Refuse).unwrap()), "[2 x i8]");
    assert_eq!(printed(lowering.julia_struct_type_llvmcall(ty("Flags"), Boxed::Refuse).unwrap()), "{ i1, i1 }");
    assert_eq!(
        lowering.julia_type(ty("Core.LLVMPtr{Int,-1}"), Boxed::Allow).unwrap_err().kind(),
        ErrorKind::InvalidType
    );
    let too_many = lowering.julia_type(ty("Tuple{Int,Vararg{Int8,1000000000}}"), Boxed::Allow);
    assert_eq!(too_many.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn predicates_tell_lowering_from_passing() {
    let (types, context) = (known("1.12"), Context::create());
    let (lowering, ty) = (Lowering::new(&types, &context), |text| types.parse(text).unwrap());
    for (text, boxed, on_stack) in [("Mixed", false, true), ("Partial", false, false), ("Cell", true, false)] {
        let answers = [ty(text).deserves_stack(), ty(text).deserves_argbox(), ty(text).deserves_retbox()];
        assert_eq!((ty(text).is_boxed(), answers), (boxed, [Ok(on_stack), Ok(!on_stack), Ok(!on_stack)]), "{text}");
    }
    for (text, sret) in [("ComplexF32", false), ("Int128", true), ("NTuple{4,VecElement{Int}}", false)] {
        let lowered = lowering.julia_type(ty(text), Boxed::Refuse).unwrap().unwrap();
        assert_eq!(lowering.deserves_sret(ty(text), lowered), Ok(sret), "{text}");
    }
    let byte = context.i8_type();
    assert!(is_ghost_type(context.void_type().into()));
    assert!(is_ghost_type(context.struct_type(&[byte.array_type(0).into()], false).as_any_type_enum()));
    assert!(!is_ghost_type(byte.array_type(1).into()));
}

#[test]
fn arguments_and_results_are_classified() {
    let context = Context::create();
    for (julia, roots, last) in [("1.10", None, 5), ("1.12", Some(5), 6)] {
        let types = known(julia);
        let [mixed, rest @ ..] = ["Mixed", "Nothing", "Type{Int}", "Int8"].map(|text| types.parse(text).unwrap());
        let arguments = [rest[0], rest[1], rest[2], mixed, types.parse("Partial").unwrap()];
        let signature = Lowering::new(&types, &context).signature(&arguments, mixed, Convention::Specialized).unwrap();
        assert_eq!((signature.result(), signature.gc_stack()), (&Returning::Sret { roots: Some(1) }, Some(2)));
        let by_reference = Passing::ByReference { data: 4, roots };
        let expected = [Passing::Omitted, Passing::Omitted, Passing::Value(3), by_reference, Passing::Boxed(last)];
        assert_eq!(signature.arguments(), expected);
    }
}

#[test]
fn declarations_have_julias_attributes() {
    let context = Context::create();
    let declare = |types: &Types, argument, result, convention| {
        let module = context.create_module("test");
        let [argument, result] = [argument, result].map(|text| types.parse(text).unwrap());
        Lowering::new(types, &context).signature(&[argument], result, convention)?.declare(&module, "f")?;
        juliair_core::verify_module(&module).unwrap();
        Ok::<_, juliair_types::Error>(module.to_string().replace(" captures(none)", "").replace(" nocapture", ""))
    };
    for (julia, argument, result, expected) in [
        ("1.12", "Int8", "Union{}", "swiftcc void @f(ptr nonnull swiftself, i8 signext) #0"),
        ("1.12", "Bool", "Union{Nothing,Missing}", "i8 @f(ptr nonnull swiftself, i8 zeroext)"),
        (
            "1.12",
            "Real",
            "Union{Nothing,Mixed}",
            "nonnull ptr addrspace(10) @f(ptr nonnull swiftself, ptr addrspace(10))",
        ),
        (
            "1.10",
            "Real",
            "Union{Int,String}",
            "i8 } @f(ptr noalias noundef, ptr nonnull swiftself, ptr addrspace(10) readonly)",
        ),
        ("1.13", "Flags", "Flags", "[2 x i8] @f(ptr nonnull swiftself \"gcstack\", ptr addrspace(11) readonly)"),
        ("1.14", "Nothing", "Mixed", "i64 }) align 8, ptr noalias noundef \"julia.return_roots\"=\"1\", ptr"),
    ] {
        let text = declare(&known(julia), argument, result, Convention::Specialized).unwrap();
        assert!(text.contains(expected), "{text}");
    }
    let kernel = declare(&known("1.12"), "Int", "Nothing", Convention::SpecializedWithoutGcStack).unwrap();
    assert!(kernel.contains("declare void @f(i64 signext)"), "{kernel}");
    let risc_v =
        declare(&types_for("1.13", "riscv64-linux-gnu"), "Nothing", "Nothing", Convention::Specialized).unwrap();
    assert!(risc_v.contains("declare void @f(ptr nonnull \"gcstack\")"), "{risc_v}");
    let unknown = declare(&known("1.14"), "Int", "Union{Nothing,Mixed}", Convention::Specialized);
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::Unsupported);
}

const HOST: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13";
const NVPTX: &str = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64";
const AMDGPU: &str =
    "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-n32:64-S32-A5-G1";
const SPIRV: &str = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

fn divergences(julia: &str, text: &str, data_layout: &str) -> Vec<(String, LayoutProperty, u64, u64)> {
    let (types, context) = (known(julia), Context::create());
    let found = Lowering::new(&types, &context).check_layout(types.parse(text).unwrap(), data_layout).unwrap();
    found.iter().map(|it| (it.path().to_owned(), it.property(), it.julia(), it.llvm())).collect()
}

#[test]
fn gpus_diverge_in_wide_integers_and_narrow_pointers() {
    use LayoutProperty::*;
    let wide = |sizes: (u64, u64), alignments: (u64, u64)| {
        let places = [
            ("Wide", Size),
            ("Wide", AllocationSize),
            ("Wide", Alignment),
            ("Wide.value", Offset),
            ("Wide.value", Alignment),
        ];
        let figures = [sizes, sizes, alignments, alignments, alignments];
        places
            .into_iter()
            .zip(figures)
            .map(|((path, property), (julia, llvm))| (path.to_owned(), property, julia, llvm))
            .collect::<Vec<_>>()
    };
    assert_eq!(divergences("1.10", "Wide", NVPTX), wide((24, 32), (8, 16)));
    assert_eq!(divergences("1.12", "Wide", AMDGPU), wide((32, 24), (16, 8)));
    assert_eq!(divergences("1.12", "Wide", SPIRV), wide((32, 24), (16, 8)));
    for (julia, data_layout) in [("1.12", HOST), ("1.12", NVPTX), ("1.10", AMDGPU), ("1.10", SPIRV)] {
        assert_eq!(divergences(julia, "Wide", data_layout), []);
    }
    // Padding keeps the struct's size and offsets here.
    let local = divergences("1.12", "Pair{Core.LLVMPtr{Int,3},Int}", AMDGPU);
    assert!(
        local.len() == 3
            && local.iter().all(|(path, _, julia, llvm)| path.ends_with(".first") && (*julia, *llvm) == (8, 4))
    );
    assert_eq!(divergences("1.12", "String", "p:32:32"), [("String".to_owned(), PointerSize, 8, 4)]);
    let selector = ("Pair{Int8, Union{Int128, Nothing}}.second.selector".to_owned(), Offset, 32, 24);
    assert!(divergences("1.12", "Pair{Int8,Union{Nothing,Int128}}", SPIRV).contains(&selector));
}

#[test]
fn each_targets_own_data_layout_agrees() {
    let text = "Tuple{Int8,Int128,Int8,Float64,Int8,Ptr{Int},Int8,Some{Union{Int64,Int8}},Int8,Some{Union{Int128,Int8}},String}";
    let context = Context::create();
    for (julia, triple, data_layout) in [
        ("1.10", "i686-linux-gnu", "e-m:e-p:32:32-f64:32:64-f80:32-n8:16:32-S128"),
        ("1.12", "i686-linux-gnu", "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128"),
        ("1.12", "i686-w64-mingw32", "e-m:x-p:32:32-i64:64-i128:128-f80:32-n8:16:32-a:0:32-S32"),
        ("1.12", "armv7l-linux-gnueabihf", "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"),
        ("1.10", "aarch64-linux-gnu", "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
        ("1.12", "powerpc64le-linux-gnu", "e-m:e-Fn32-i64:64-n32:64-S128-v256:256:256-v512:512:512"),
        ("1.13", "riscv64-linux-gnu", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ] {
        let types = types_for(julia, triple);
        assert_eq!(
            Lowering::new(&types, &context).check_layout(types.parse(text).unwrap(), data_layout),
            Ok(Vec::new()),
            "{triple}"
        );
    }
}

#[test]
fn a_bad_data_layout_is_an_error() {
    let (types, context) = (types("1.12"), Context::create());
    let error = Lowering::new(&types, &context).check_layout(types.parse("Int").unwrap(), "e-i64:7").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Target);
}
