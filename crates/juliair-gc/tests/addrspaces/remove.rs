use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{ErrorKind, RemoveAddrspaces, RemoveJuliaAddrspaces, RemoveNi};

use crate::{assert_contains, manager, run_with};

fn remove(source: &str) -> String {
    let output = run_with(&manager("1.12").add(RemoveJuliaAddrspaces::default()), source).unwrap();
    assert!((10..=13).all(|space| !output.contains(&format!("addrspace({space})"))), "{output}");
    // The verifier does not look inside constants as closely as the parser does.
    parse_module(&Context::create(), &output, "output").unwrap();
    output
}

#[test]
fn types_change_wherever_they_appear() {
    let output = remove(
        r#"%pair = type { ptr addrspace(10), i64 }
        declare void @g(ptr sret(%pair), ptr byval([2 x ptr addrspace(10)]))
        define <2 x ptr addrspace(10)> @f(ptr addrspace(10) %object, ptr addrspace(1) %device) {
            %slot = alloca %pair
            %second = getelementptr %pair, ptr %slot, i64 1, i32 0
            call void @g(ptr sret(%pair) %second, ptr byval([2 x ptr addrspace(10)]) %slot)
            call void asm "", "r"(ptr addrspace(10) %object)
            %v = insertelement <2 x ptr addrspace(10)> <ptr addrspace(10) null, ptr addrspace(10) undef>, ptr addrspace(10) %object, i32 1
            ret <2 x ptr addrspace(10)> %v
        }"#,
    );
    assert_contains(&output, &["%pair = type { ptr, i64 }", "ptr addrspace(1) %device", "<ptr null, ptr undef>"]);
    assert!(!output.contains(".bad"), "{output}");
}

#[test]
fn globals_and_constant_expressions_follow() {
    let output = remove(
        "@object = addrspace(10) global i64 1
        @table = global { ptr addrspace(11), ptr addrspace(10) } {
            ptr addrspace(11) getelementptr (i8, ptr addrspace(11) addrspacecast (ptr addrspace(10) @object to ptr addrspace(11)), i64 4),
            ptr addrspace(10) addrspacecast (ptr @table to ptr addrspace(10)) }
        @other = alias i64, ptr addrspace(10) @object",
    );
    assert_contains(&output, &["{ ptr getelementptr (i8, ptr @object, i64 4), ptr @table }", "alias i64, ptr @object"]);
}

#[test]
fn intrinsics_are_renamed_and_merged() {
    let output = remove(
        "declare void @llvm.memset.p11.i64(ptr addrspace(11), i8, i64, i1)
        declare void @llvm.memset.p13.i64(ptr addrspace(13), i8, i64, i1)
        define void @f(ptr addrspace(11) %a, ptr addrspace(13) %b) {
            call void @llvm.memset.p11.i64(ptr addrspace(11) %a, i8 0, i64 8, i1 false)
            call void @llvm.memset.p13.i64(ptr addrspace(13) %b, i8 0, i64 8, i1 false)
            ret void
        }",
    );
    assert_eq!((output.matches("@llvm.memset.p0.i64").count(), output.matches("declare").count()), (3, 1));
}

#[test]
fn ifuncs_metadata_and_debug_information_survive() {
    let output = remove(
        r#"@declared = external global ptr addrspace(10), !note !5
        @indirect = ifunc void (ptr addrspace(10)), ptr @resolve
        define ptr @resolve() { ret ptr @f }
        define void @f(ptr addrspace(10) %object) !dbg !2 {
            %field = addrspacecast ptr addrspace(10) %object to ptr addrspace(11), !dbg !4
            call void @llvm.dbg.value(metadata ptr addrspace(11) %field, metadata !3, metadata !DIExpression()), !dbg !4
            call void @llvm.dbg.value(metadata ptr addrspace(10) null, metadata !3, metadata !DIExpression()), !dbg !4
            call void @indirect(ptr addrspace(10) %object), !dbg !4, !note !5
            ret void
        }
        declare void @llvm.dbg.value(metadata, metadata, metadata)
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!6}
        !0 = distinct !DICompileUnit(language: DW_LANG_Julia, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "f.jl", directory: ".")
        !2 = distinct !DISubprogram(name: "f", file: !1, type: !7, unit: !0, spFlags: DISPFlagDefinition)
        !3 = !DILocalVariable(name: "x", scope: !2)
        !4 = !DILocation(line: 7, scope: !2)
        !5 = !{ptr addrspace(10) addrspacecast (ptr @declared to ptr addrspace(10))}
        !6 = !{i32 2, !"Debug Info Version", i32 3}
        !7 = !DISubroutineType(types: !{})"#,
    );
    let kept = ["ifunc void (ptr), ptr @resolve", "global ptr, !note", "!{ptr @declared}", "line: 7"];
    assert_contains(&output, &kept);
    // LLVM 18 has an intrinsic where later ones have a record.
    assert!(["ptr %object, metadata !", "value(ptr %object, !"].iter().any(|form| output.contains(form)), "{output}");
    assert_eq!(output.matches("DICompileUnit").count(), 1);
}

#[test]
fn casts_that_feed_each_other_in_unreachable_code_go() {
    let output = remove(
        "define void @f() {
            ret void
        dead:
            %a = addrspacecast ptr addrspace(11) %b to ptr addrspace(10)
            %b = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
            store i8 0, ptr addrspace(11) %b
            ret void
        }",
    );
    assert_contains(&output, &["store i8 0, ptr poison"]);
}

#[test]
fn another_module_of_the_context_is_unaffected() {
    let source = "@g = global [1 x ptr addrspace(10)] [ptr addrspace(10) addrspacecast (ptr inttoptr (i64 8 to ptr) to ptr addrspace(10))]
        !named = !{!0}
        !0 = !{ptr addrspace(10) null}";
    let context = Context::create();
    let [changed, kept] = ["changed", "kept"].map(|name| parse_module(&context, source, name).unwrap());
    let before = kept.to_string();
    manager("1.12").add(RemoveJuliaAddrspaces::default()).run(&changed).unwrap();
    assert!(!changed.to_string().contains("addrspace"));
    assert_eq!(kept.to_string(), before);
}

#[test]
fn a_mapping_may_swap_spaces() {
    let source = "@a = addrspace(1) global i8 0
        @b = addrspace(2) global ptr addrspace(2) addrspacecast (ptr addrspace(1) @a to ptr addrspace(2))
        define ptr addrspace(2) @f(ptr addrspace(1) %p) {
            %q = addrspacecast ptr addrspace(1) %p to ptr addrspace(2)
            ret ptr addrspace(2) %q
        }";
    let swap = RemoveAddrspaces::with_mapping(|space| [0, 2, 1][space as usize]);
    let output = run_with(&manager("1.12").add(swap), source).unwrap();
    assert_contains(&output, &["(ptr addrspace(2) @a to ptr addrspace(1))", "ptr addrspace(2) %p to ptr addrspace(1)"]);
    let output = run_with(&manager("1.12").add(RemoveAddrspaces::default()), source).unwrap();
    assert!(!output.contains("addrspace"), "{output}");
}

#[test]
fn a_mapping_to_no_address_space_is_an_error() {
    let too_large = manager("1.12").add(RemoveAddrspaces::with_mapping(|space| space << 24));
    let error = run_with(&too_large, "%s = type { ptr addrspace(1) }\ndeclare void @f(%s)").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Option);
}

#[test]
fn an_intrinsic_of_a_fixed_space_is_an_error() {
    let source = "declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
        define void @f() {
            call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
            ret void
        }";
    let error = run_with(&manager("1.12").add(RemoveAddrspaces::default()), source).unwrap_err();
    assert_eq!((error.kind(), error.function()), (ErrorKind::UnsupportedInput, Some("f")));
}

#[test]
fn non_integral_spaces_go_from_any_position() {
    for (layout, expected) in [("e-ni:10:11", "\"e\""), ("ni:10-e-S128", "\"e-S128\""), ("e-ni:7-n8-ni:10", "\"e-n8\"")]
    {
        let source = format!("target datalayout = \"{layout}\"");
        assert_contains(&run_with(&manager("1.12").add(RemoveNi::default()), &source).unwrap(), &[expected]);
    }
}
