use juliair_core::parse_module;
use juliair_gc::inkwell::context::Context;
use juliair_gc::{ErrorKind, RemoveAddrspaces, RemoveJuliaAddrspaces};
use test_support::{IrText, run};

use crate::manager;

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
    let output = run(&manager("1.12").add(swap), source).unwrap();
    output.has_all(&["(ptr addrspace(2) @a to ptr addrspace(1))", "ptr addrspace(2) %p to ptr addrspace(1)"]);
    let output = run(&manager("1.12").add(RemoveAddrspaces::default()), source).unwrap();
    assert!(!output.contains("addrspace"), "{output}");
}

#[test]
fn a_mapping_to_no_address_space_is_an_error() {
    let too_large = manager("1.12").add(RemoveAddrspaces::with_mapping(|space| space << 24));
    let error = run(&too_large, "%s = type { ptr addrspace(1) }\ndeclare void @f(%s)").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Option);
}
